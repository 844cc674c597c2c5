// A plugin for tsserver, which takes no configuration from an open document.
// It shows the files that the driver sends in place of the disk's.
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
    return executeCommand.call(session, request);
  };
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
