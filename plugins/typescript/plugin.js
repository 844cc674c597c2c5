// A plugin for tsserver, which takes no configuration from an open document.
// It shows the files that the driver sends in place of the disk's, widens two searches to all projects,
// and says whether an edit has changed a file's declarations, and who imports a file.
'use strict';

/** @import ts from 'typescript' */
/** @typedef {(command: string, args: object) => ts.server.HandlerResponse} Execute */

/** @type {Record<string, string | null>} A file that is null is absent. */
let shown = {};
let installed = false;
/** @type {object} */
let typescript = {};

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
  const { readFile, fileExists, directoryExists, readDirectory } = host;
  /** @type {(folder: string) => string[]} */
  const shownIn = (folder) => Object.keys(shown).filter((path) => shown[path] !== null && path.startsWith(`${folder}/`));
  host.readFile = (path, encoding) => plain(path in shown ? (shown[path] ?? undefined) : readFile.call(host, path, encoding));
  host.fileExists = (path) => (path in shown ? shown[path] !== null : fileExists.call(host, path));
  host.directoryExists = (path) => directoryExists.call(host, path) || shownIn(path).length > 0;
  host.readDirectory = (folder, extensions, excludes, includes, depth) => {
    const listed = readDirectory.call(host, folder, extensions, excludes, includes, depth).filter((path) => shown[path] !== null);
    const unsaved = shownIn(folder).filter((path) => !fileExists.call(host, path) && !path.endsWith('.json'));
    return [...listed, ...matching(unsaved, folder, extensions, excludes, includes)];
  };
  if (!session) {
    return;
  }
  session.addProtocolHandler('_houston-lsp-declarations', (request) => ({
    response: { same: declaresTheSame(request.arguments, projects) },
    responseRequired: true,
  }));
  session.addProtocolHandler('_houston-lsp-importers', (request) => ({
    response: Object.fromEntries(request.arguments.files.map((/** @type {string} */ file) => [file, importersOf(file, projects)])),
    responseRequired: true,
  }));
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
 * matching returns those of some files that a configuration's globs take, by TypeScript's own rules.
 * @param {string[]} paths
 * @param {string} folder
 * @param {...(readonly string[] | undefined)} rules the extensions, and the globs to exclude and to include
 * @returns {string[]}
 */
function matching(paths, folder, ...rules) {
  /** @type {(dir: string) => {files: string[], directories: string[]}} */
  const entriesOf = (dir) => {
    const below = paths.filter((path) => path.startsWith(`${dir}/`)).map((path) => path.slice(dir.length + 1).split('/'));
    /** @type {(isFile: boolean) => string[]} */
    const names = (isFile) => [...new Set(below.filter((parts) => (parts.length === 1) === isFile).map((parts) => parts[0]))];
    return { files: names(true), directories: names(false) };
  };
  const matchFiles = Reflect.get(typescript, 'matchFiles');
  return paths.length > 0 && matchFiles ? matchFiles(folder, ...rules, true, folder, undefined, entriesOf, String) : [];
}

/**
 * declaresTheSame compares the declaration output of an open file with that of an earlier text.
 * @param {{file: string, projectFileName: string, before: string}} question
 * @param {ts.server.ProjectService} projects
 * @returns {boolean}
 */
function declaresTheSame({ file, projectFileName, before }, projects) {
  const project = projects.findProject(projectFileName);
  const script = projects.getScriptInfo(file);
  if (!project || !script?.isScriptOpen() || project.getCompilerOptions().stripInternal) {
    return false;
  }
  /** @type {() => string | undefined} */
  const declarations = () => {
    const output = project.getLanguageService().getEmitOutput(file, true, true);
    const isWhole = !output.emitSkipped && !output.diagnostics?.length;
    return isWhole ? output.outputFiles.find(({ name }) => !name.endsWith('.map'))?.text : undefined;
  };
  const now = declarations();
  if (now === undefined) {
    return false;
  }
  const snapshot = script.getSnapshot();
  const text = snapshot.getText(0, snapshot.getLength());
  script.editContent(0, text.length, before);
  try {
    return declarations() === now;
  } finally {
    script.editContent(0, before.length, text);
  }
}

/**
 * importersOf returns the files that bring one into the loaded programs, looking through installed packages.
 * The public getFileReferences would resolve every import of the program again for each file.
 * @param {string} file
 * @param {ts.server.ProjectService} projects
 * @returns {string[]}
 */
function importersOf(file, projects) {
  const script = projects.getScriptInfo(file);
  /** @type {Set<string>} */
  const found = new Set();
  for (const project of script?.containingProjects ?? []) {
    /** @type {ts.Program | undefined} */
    const program = Reflect.get(project, 'program'); // as it stands, so that none is built for this
    /** @type {Map<string, {file?: ts.Path}[]> | undefined} */
    const reasons = program && Reflect.get(program, 'getFileIncludeReasons')?.();
    const paths = new Set([String(script?.path)]);
    for (const path of paths) {
      for (const reason of reasons?.get(path) ?? []) {
        const importer = reason.file && program?.getSourceFileByPath(reason.file)?.fileName;
        if (importer?.includes('/node_modules/')) {
          paths.add(String(reason.file));
        } else if (importer) {
          found.add(importer);
        }
      }
    }
  }
  return [...found];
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
module.exports = (modules) => ({
  create(info) {
    if (!installed) {
      installed = true;
      typescript = modules.typescript;
      install(info.serverHost, info.session, info.project.projectService);
    }
    return info.languageService;
  },
  onConfigurationChanged(configuration) {
    shown = configuration.files;
  },
});
