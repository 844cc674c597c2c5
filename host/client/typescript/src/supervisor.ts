import { HoustonLsp, HoustonLspError, type Settings, type StartOptions } from "./client.js";

const mostStarts = 4;
const startsWindowMs = 5 * 60_000;

/** Keeps one `houston-lsp serve` process, and starts another when it has died. */
export class Supervisor {
  #starting: Promise<HoustonLsp> | undefined;
  #running: HoustonLsp | undefined;
  #starts: number[] = [];
  #settings: Settings = {};

  constructor(private readonly options: StartOptions) {}

  /** Later calls wait until the process has the settings. */
  configure(settings: Settings): void {
    this.#settings = settings;
    const earlier = this.#starting;
    this.#starting = earlier?.then(async (client) => {
      await client.updateSettings(settings).catch(() => undefined); // the old settings then stand
      return client;
    });
    this.#starting?.catch(() => undefined);
  }

  async client(): Promise<HoustonLsp> {
    const starting = (this.#starting ??= this.#start());
    try {
      return await starting;
    } catch (error) {
      this.#starting = undefined;
      throw error;
    }
  }

  async #start(): Promise<HoustonLsp> {
    this.#starts = this.#starts.filter((time) => Date.now() - time < startsWindowMs);
    if (this.#starts.length >= mostStarts) {
      throw new HoustonLspError("exited", "houston-lsp keeps exiting; it is left alone for a few minutes");
    }
    this.#starts.push(Date.now());
    const client = await HoustonLsp.start({ ...this.options, settings: this.#settings });
    this.#running = client;
    void client.exited.then(() => {
      if (this.#running === client) {
        this.#running = this.#starting = undefined;
      }
    });
    return client;
  }

  async close(): Promise<void> {
    const client = await this.#starting?.catch(() => undefined);
    this.#forget();
    await client?.close();
  }

  kill(): void {
    this.#running?.kill();
    void this.#starting?.then((client) => client.kill()).catch(() => undefined);
    this.#forget();
  }

  #forget(): void {
    this.#running = this.#starting = undefined;
    this.#starts = [];
  }
}
