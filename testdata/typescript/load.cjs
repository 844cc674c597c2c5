// The judge for a CommonJS package, which has no build. It prints, as tsc would, the names that
// eslint finds undefined, and the modules and exports that Node.js does not find.
const fs = require('fs');
const path = require('path');
const { createRequire } = require('module');
const { Linter } = require(process.argv[2]);

const globals = Object.fromEntries(Object.getOwnPropertyNames(globalThis).concat('__dirname').map((name) => [name, 'readonly']));
const config = { languageOptions: { sourceType: 'commonjs', globals }, rules: { 'no-undef': 'error' } };

for (const file of fs.readdirSync('.', { recursive: true }).filter((name) => name.endsWith('.js'))) {
  const text = fs.readFileSync(file, 'utf8');
  const report = (line, message) => console.log(`${file}(${line},1): error ${message}`);
  const lineAt = (offset) => text.slice(0, offset).split('\n').length;
  for (const { line, message, severity } of new Linter().verify(text, config, { allowInlineConfig: false })) {
    if (severity === 2) report(line, message);
  }

  const load = createRequire(path.resolve(file));
  for (const match of text.matchAll(/(?:const (\w+|\{[^}]*\}) = )?require\('([^']+)'\)/g)) {
    const [all, pattern = '', specifier] = match;
    try {
      load.resolve(specifier);
    } catch {
      report(lineAt(match.index + all.length), `no module ${specifier}`);
      continue;
    }
    let exported;
    try {
      exported = load(specifier);
    } catch {
      continue; // the fault is reported in the file that has it
    }
    const uses = pattern.startsWith('{')
      ? [...pattern.matchAll(/[{,]\s*(\w+)/g)].map((use) => [use[1], match.index + 'const '.length + use.index + use[0].length])
      : [...text.matchAll(new RegExp(`(?<![\\w./])${pattern || '\\0'}\\.(\\w+)`, 'g'))].map((use) => [use[1], use.index]);
    for (const [name, offset] of uses) {
      if (!(name in exported)) report(lineAt(offset), `${specifier} has no export ${name}`);
    }
  }
}
