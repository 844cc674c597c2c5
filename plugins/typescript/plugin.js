// A plugin for tsserver, which takes no configuration from an open document.
// It shows the files that the driver sends in place of the disk's, and widens two searches to all projects.
'use strict';

let shown = {};
let installed = false;

// TypeScript ends a line at these, and LSP does not.
const separators = /[\u2028\u2029]/g;
const plain = (text) => text && text.replace(separators, ' ');

function install(host, session) {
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
    const execute = (command, args) => executeCommand.call(session, { ...request, command, arguments: args });
    if (['implementation', 'provideCallHierarchyIncomingCalls'].includes(request.command)) {
      return { response: inAllProjects(request, execute, session.projectService), responseRequired: true };
    }
    return executeCommand.call(session, request);
  };
}

// inAllProjects asks each project that has the symbol's declaration. tsserver would ask only one.
function inAllProjects({ command, arguments: asked }, execute, projects) {
  const declared = command === 'implementation' ? execute('definition', asked).response || [] : [];
  const found = new Map();
  for (const spot of [asked, ...declared.map(({ file, start }) => ({ file, ...start }))]) {
    for (const project of [...(projects.getScriptInfo(spot.file)?.containingProjects ?? [])]) {
      if (project.languageServiceEnabled && project.getLanguageService().getProgram().getSourceFile(spot.file)) {
        for (const item of execute(command, { ...spot, projectFileName: project.getProjectName() }).response || []) {
          found.set(JSON.stringify(item), item);
        }
      }
    }
  }
  return [...found.values()];
}

module.exports = () => ({
  create(info) {
    if (!installed) {
      installed = true;
      install(info.serverHost, info.session);
    }
    return info.languageService;
  },
  onConfigurationChanged(configuration) {
    shown = configuration.files;
  },
});
