// Gives the snapshot Yarn's map of the installed packages, writes a launcher for each of their programs into the folder
// that is its argument, and prints the options with which Node loads that map.
const fs = require('fs');
const path = require('path');
const { pathToFileURL } = require('url');
const { TRACER_GUARD_TREE: tree, TRACER_GUARD_WORK_TREE: work } = process.env;

const twin = (dir) => path.join(work, path.relative(tree, dir));
const hasMap = (dir) => fs.existsSync(path.join(dir, '.pnp.cjs'));
let root = process.cwd();
while (root !== tree && root !== path.dirname(root) && !hasMap(root) && !hasMap(twin(root))) root = path.dirname(root);

// The map has each package's path from the project. Yarn's own folders are not in the snapshot; the workspaces are.
function moved(location) {
  const [, virtual, ups = 0, rest = location] = location.match(/^(.*?\/__virtual__\/[^/]+)\/(\d+)\/(.*)$/) || [];
  const original = virtual ? path.resolve(twin(root), virtual, '../..', '../'.repeat(ups), rest) : path.resolve(twin(root), rest);
  if (!/^\.(\.|yarn)\//.test(path.relative(twin(root), original))) return location;
  const way = path.relative(virtual ? path.resolve(root, virtual, '../..') : root, original);
  const [climb] = way.match(/^(\.\.\/)*/);
  return virtual ? `${virtual}/${climb.length / 3}/${way.slice(climb.length)}/` : `${way}/`;
}

function launchers(api, into) {
  const own = api.getPackageInformation(api.findPackageLocator(`${process.cwd()}/`));
  fs.mkdirSync(into, { recursive: true });
  for (const [name, reference] of own.packageDependencies) {
    const folder = reference && api.getPackageInformation(api.getLocator(name, reference)).packageLocation;
    const manifest = folder && path.join(folder, 'package.json');
    const { bin = {} } = manifest && fs.existsSync(manifest) ? JSON.parse(fs.readFileSync(manifest, 'utf8')) : {};
    for (const [program, file] of Object.entries(typeof bin === 'string' ? { [name]: bin } : bin)) {
      const word = `'${path.join(folder, file).replaceAll("'", "'\\''")}'`;
      fs.writeFileSync(path.join(into, path.basename(program)), `#!/bin/sh\nexec node ${word} "$@"\n`, { mode: 0o755 });
    }
  }
}

// A map that is not committed is written anew for each run, and keeps this mark.
const MARK = '// moved by tracer-guard\n';
const [map, loader] = ['.pnp.cjs', '.pnp.loader.mjs'].map((name) => path.join(root, name));
if (hasMap(twin(root)) && (!hasMap(root) || fs.readFileSync(map, 'utf8').endsWith(MARK))) {
  const text = fs.readFileSync(path.join(twin(root), '.pnp.cjs'), 'utf8');
  fs.writeFileSync(map, text.replace(/(?<="packageLocation": ")[^"]+/g, moved) + MARK);
  const original = path.join(twin(root), '.pnp.loader.mjs');
  if (fs.existsSync(original)) fs.copyFileSync(original, loader);
}
if (hasMap(root)) {
  const api = require(map);
  api.setup();
  launchers(api, process.argv[2]);
  const loads = fs.existsSync(loader) ? ` --experimental-loader ${pathToFileURL(loader)}` : '';
  process.stdout.write(`--require ${JSON.stringify(map)}${loads}`);
}
