// A plugin for tsserver, which takes no configuration from an open document.
// It shows the files that the driver sends in place of the disk's, and widens two searches to all projects.
'use strict';

/** @import ts from 'typescript' */
/** @typedef {(command: string, args: object) => ts.server.HandlerResponse} Execute */

/** @type {Record<string, string>} */
let shown = {};
let installed = false;

// TypeScript ends a line at these, and LSP does not.
const separators = /[\u2028\u2029]/g;

/** @type {(text: string | undefined) => string | undefined} */
const plain = (text) => text?.replace(separators, ' ');

/**
 * @param {ts.server.ServerHost} host
 * @param {ts.server.Session<unknown> | undefined} session
 * @param {ts.server.ProjectService} projects
 * @returns {void}
 */
function install(host, session, projects) {
  const { readFile, fileExists } = host;
  host.readFile = (path, encoding) => plain(path in shown ? shown[path] : readFile.call(host, path, encoding));
  host.fileExists = (path) => path in shown || fileExists.call(host, path);
  if (!session) {
    return;
  }
  const { executeCommand } = session;
  session.executeCommand = (request) => {
    if (['open', 'change', 'updateOpen'].includes(request.command)) {
      request = JSON.parse(JSON.stringify(request), (_, value) => (typeof value === 'string' ? plain(value) : value));
    }
    /** @type {Execute} */
    const execute = (command, args) => executeCommand.call(session, { ...request, command, arguments: args });
    if (['implementation', 'provideCallHierarchyIncomingCalls'].includes(request.command)) {
      return { response: inAllProjects(request, execute, projects), responseRequired: true };
    }
    return executeCommand.call(session, request);
  };
}

/**
 * inAllProjects asks each project that has the symbol's declaration. tsserver would ask only one.
 * @param {ts.server.protocol.Request} request
 * @param {Execute} execute
 * @param {ts.server.ProjectService} projects
 * @returns {object[]}
 */
function inAllProjects({ command, arguments: asked }, execute, projects) {
  /** @type {(command: string, args: object) => ts.server.protocol.FileSpan[]} */
  const list = (command, args) => /** @type {[] | undefined} */ (execute(command, args).response) ?? [];
  const declared = command === 'implementation' ? list('definition', asked) : [];
  const found = new Map();
  for (const spot of [asked, ...declared.map(({ file, start }) => ({ file, ...start }))]) {
    for (const project of [...(projects.getScriptInfo(spot.file)?.containingProjects ?? [])]) {
      if (project.languageServiceEnabled && project.getLanguageService().getProgram()?.getSourceFile(spot.file)) {
        for (const item of list(command, { ...spot, projectFileName: project.getProjectName() })) {
          found.set(JSON.stringify(item), item);
        }
      }
    }
  }
  return [...found.values()];
}

/** @type {ts.server.PluginModuleFactory} */
module.exports = () => ({
  create(info) {
    if (!installed) {
      installed = true;
      install(info.serverHost, info.session, info.project.projectService);
    }
    return info.languageService;
  },
  onConfigurationChanged(configuration) {
    shown = configuration.files;
  },
});
