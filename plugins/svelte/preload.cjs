// Vite loads its configuration from a temporary module that it writes into the project, which is
// read-only here. That module has only absolute imports, so it can as well be in the temporary folder.
const { promises } = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');
const os = require('node:os');
const path = require('node:path');
const url = require('node:url');

const { mkdir, writeFile } = promises;
const { pathToFileURL } = url;

/**
 * @template File
 * @param {File} file
 * @returns {File | string}
 */
function moved(file) {
  const isViteModule = typeof file === 'string' && /\.timestamp-\d+-\w+(\.mjs)?$/.test(file);
  return isViteModule ? path.join(os.tmpdir(), path.basename(file)) : file;
}

/** @type {(...args: Parameters<typeof mkdir>) => ReturnType<typeof mkdir>} */
const mkdirButVites = async (dir, ...rest) => (/\.vite-temp[\\/]?$/.test(String(dir)) ? undefined : mkdir(dir, ...rest));

promises.mkdir = /** @type {typeof mkdir} */ (mkdirButVites);
promises.writeFile = (file, ...rest) => writeFile(moved(file), ...rest);
url.pathToFileURL = (file, ...rest) => pathToFileURL(moved(file), ...rest);
syncBuiltinESMExports();
