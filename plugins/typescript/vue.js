// A plugin for tsserver that reads Vue components as the project's vue-tsc does, with its libraries.
'use strict';

/** @import ts from 'typescript' */

const { createRequire } = require('module');
const { dirname, join } = require('path');

const load = createRequire(join(process.env.HOUSTON_LSP_VUE ?? '', 'package.json'));
let failure = '';
let answers = false;
/** @type {ts.server.PluginModuleFactory | undefined} */
let factory;

/**
 * @param {typeof import('typescript')} ts
 * @param {ts.server.PluginCreateInfo} info
 * @returns {{languagePlugins: object[]}}
 */
function languages(ts, { project, languageServiceHost }) {
  const vue = load('@vue/language-core');
  // Older versions write the types that templates need to a file, each by its own means.
  /** @type {(path: string, text: string) => void} */
  const writeFile = (path, text) => show(ts.sys, path, text);
  const host = { ...ts.sys, writeFile };
  const { vueOptions } =
    project.projectKind === ts.server.ProjectKind.Configured
      ? vue.createParsedCommandLine(ts, host, project.getProjectName())
      : vue.createParsedCommandLineByJson(ts, host, project.getCurrentDirectory(), {});
  if (vue.createGlobalTypesWriter) {
    vueOptions.globalTypesPath = vue.createGlobalTypesWriter(vueOptions, writeFile);
  } else {
    vue.writeGlobalTypes?.(vueOptions, writeFile);
  }
  /** @type {(id: string) => string} */
  const asFileName = (id) => id;
  return { languagePlugins: [vue.createVueLanguagePlugin(ts, languageServiceHost.getCompilationSettings(), vueOptions, asFileName)] };
}

/**
 * show stands in for writing a file, since the project is read-only.
 * @param {ts.System} sys
 * @param {string} path
 * @param {string} text
 * @returns {void}
 */
function show(sys, path, text) {
  const { readFile, fileExists, directoryExists } = sys;
  if (sys.readFile(path) !== text) {
    sys.readFile = (asked, encoding) => (asked === path ? text : readFile.call(sys, asked, encoding));
    sys.fileExists = (asked) => asked === path || fileExists.call(sys, asked);
    sys.directoryExists = (asked) => asked === dirname(path) || directoryExists.call(sys, asked);
  }
}

/**
 * markupErrors returns what stops the bundler, and vue-tsc passes over.
 * @param {string} path
 * @param {ts.server.Project} project
 * @returns {object[]}
 */
function markupErrors(path, project) {
  const snapshot = project.getScriptInfo(path)?.getSnapshot();
  /** @type {{message: string, loc?: {start: {offset: number}}}[]} */
  let errors;
  try {
    ({ errors } = createRequire(path)('vue/compiler-sfc').parse(snapshot?.getText(0, snapshot.getLength()), { sourceMap: false }));
  } catch {
    return []; // Vue is not installed, which the types tell
  }
  // The compiler reports on expressions itself.
  return errors
    .filter(({ message }) => !message.startsWith('Error parsing JavaScript'))
    .map(({ message, loc }) => ({ start: loc ? loc.start.offset : 0, length: 0, messageText: message, category: 1, code: 0 }));
}

/**
 * @param {ts.LanguageService} service
 * @param {ts.server.Project} project
 * @returns {ts.LanguageService}
 */
function withMarkupErrors(service, project) {
  /** @type {(path: string) => object[]} */
  const getSyntacticDiagnostics = (path) => [...service.getSyntacticDiagnostics(path), ...(path.endsWith('.vue') ? markupErrors(path, project) : [])];
  return new Proxy(service, { get: (_, name) => (name === 'getSyntacticDiagnostics' ? getSyntacticDiagnostics : Reflect.get(service, name)) });
}

/** @returns {ts.server.PluginModuleFactory} */
function volarFactory() {
  return load('@volar/typescript/lib/quickstart/createLanguageServicePlugin').createLanguageServicePlugin(languages);
}

/** @type {ts.server.PluginModuleFactory} */
module.exports = (modules) => {
  /** @type {ts.server.PluginModule | undefined} */
  let plugin;
  return {
    create(info) {
      if (!answers) {
        answers = true;
        info.session?.addProtocolHandler('_houston-lsp-vue', () => ({ response: { failure }, responseRequired: true }));
      }
      try {
        factory ??= volarFactory();
        plugin = factory(modules);
        const given = info.languageService; // it comes back if the project is only being read again
        const service = plugin.create(info);
        return service === given ? service : withMarkupErrors(service, info.project);
      } catch (error) {
        failure = String(error instanceof Error ? error.message : error).split('\n')[0];
        return info.languageService;
      }
    },
    getExternalFiles: (project, level) => (!failure && plugin?.getExternalFiles?.(project, level)) || [],
  };
};
