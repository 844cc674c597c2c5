// Formats the texts on standard input, a JSON object by path, with the prettier whose folder is given.
'use strict';

const prettier = require(process.argv[1]);

/** @returns {Promise<void>} */
async function main() {
  /** @type {Record<string, string>} */
  const texts = JSON.parse(require('node:fs').readFileSync(0, 'utf8'));
  /** @type {Record<string, string>} */
  const wanted = {};
  for (const [filepath, text] of Object.entries(texts)) {
    try {
      const options = await prettier.resolveConfig(filepath, { editorconfig: true });
      wanted[filepath] = await prettier.format(text, { ...options, filepath });
    } catch {
      continue; // the plan's check tells of a syntax error
    }
  }
  process.stdout.write(JSON.stringify(wanted));
}

void main();
