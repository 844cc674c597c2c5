// Puts imports in the order that the project's eslint wants, for the texts that come on standard input, by path.
'use strict';

const { ESLint } = require(process.argv[1]);

/** @type {(rule: {ruleId: string | null}) => boolean} */
const sortsImports = ({ ruleId }) => /sort-(named-)?(im|ex)ports$|import-sort\/|^import(-x)?\/order$/.test(ruleId ?? '');

/** @returns {Promise<void>} */
async function main() {
  // These rules need no types, and loading a program takes seconds. Only eslint 9 can leave out the others.
  const withoutTypes = { ruleFilter: sortsImports, overrideConfig: { languageOptions: { parserOptions: { project: false, projectService: false } } } };
  const eslint = new ESLint({ fix: sortsImports, ...(parseInt(ESLint.version, 10) >= 9 ? withoutTypes : {}) });
  /** @type {Record<string, string>} */
  const texts = JSON.parse(require('node:fs').readFileSync(0, 'utf8'));
  for (const [filePath, text] of Object.entries(texts)) {
    const [result] = await eslint.lintText(text, { filePath });
    texts[filePath] = result?.output ?? text;
  }
  process.stdout.write(`\n${JSON.stringify(texts)}`);
}

void main();
