// Tells tracer-guard which files this process loads or reads, and which of the project's functions it enters.
const fs = require('fs');
const path = require('path');
const { TRACER_GUARD_TRACE: log, TRACER_GUARD_TREE: tree } = process.env;
// Tests may stub these.
const { appendFileSync, readFileSync } = fs;
const { fileURLToPath } = require('url');
const lines = new Set();
// By path: how often it was read, less the reads that loaded it.
const reads = new Map();

function count(file, step) {
  if (file instanceof URL) file = fileURLToPath(file);
  if (typeof file !== 'string' && !Buffer.isBuffer(file)) return;
  const full = path.resolve(String(file));
  reads.set(full, (reads.get(full) || 0) + step);
}

// Calls `hear` with the arguments of each call. A call that another of these makes is no second one.
let depth = 0;
function listen(owner, names, hear) {
  for (const name of names.split(' ').filter((name) => owner[name])) {
    owner[name] = new Proxy(owner[name], {
      apply(original, self, args) {
        try {
          if (depth++ === 0) hear(...args);
        } catch {
          lines.add('unseen');
        }
        try {
          return Reflect.apply(original, self, args);
        } finally {
          depth--;
        }
      },
    });
  }
}

function started(program, variables) {
  const isNode = program === process.execPath || program === 'node';
  const keepsUs = variables.TRACER_GUARD_TRACE === log && String(variables.NODE_OPTIONS).includes('trace.cjs');
  if (!isNode || !keepsUs) lines.add('unseen');
}

function report(scripts) {
  for (const { url, functions } of scripts.filter(({ url }) => url.startsWith('file:') || path.isAbsolute(url))) {
    const file = url.startsWith('file:') ? fileURLToPath(url) : url;
    const isOwn = file.startsWith(tree + path.sep) && !file.includes('node_modules') && /\.[cm]?js$/.test(file);
    const text = isOwn && fs.existsSync(file) ? readFileSync(file, 'utf8') : '';
    // What was compiled from it has other lines.
    if (!text || text.length !== functions[0].ranges[0].endOffset) {
      lines.add(`read\t${file}`);
      continue;
    }
    let [at, line] = [0, 1];
    const starts = functions.filter(({ ranges }) => ranges[0].count).map(({ ranges }) => ranges[0].startOffset);
    for (const start of starts.sort((one, other) => one - other)) {
      for (; at < start; at++) line += text[at] === '\n';
      lines.add(`enter ${line}\t${file}`);
    }
  }
  for (const file of Object.keys(require.cache)) lines.add(`${file.endsWith('.node') ? 'read' : 'load'}\t${file}`);
  for (const [file, times] of reads) lines.add(`${times > 0 ? 'read' : 'load'}\t${file}`);
  appendFileSync(log, `${[...lines, 'ended'].join('\n')}\n`);
}

// Returns what gives the scripts that ran. The process that only starts others for `node --test` has no inspector.
function cover() {
  const none = () => (process.execArgv.includes('--test') ? [] : undefined);
  try {
    const session = new (require('inspector').Session)();
    session.connect();
    session.post('Profiler.enable');
    session.post('Profiler.startPreciseCoverage', { callCount: false, detailed: false });
    return () => {
      let scripts;
      session.post('Profiler.takePreciseCoverage', (error, taken) => (scripts = error ? undefined : taken.result));
      session.disconnect();
      return scripts || none();
    };
  } catch {
    return none;
  }
}

function watch() {
  appendFileSync(log, `node\t${process.execPath}\nbegan\n`);
  const take = cover();
  process.on('worker', () => lines.add('unseen'));
  process.on('exit', () => {
    try {
      report(take());
    } catch {
      // Without `ended`, the trace counts as partial.
    }
  });

  // vitest ends its workers with this signal, which would skip the report.
  if (process.send && /[\\/]vitest[\\/]/.test(process.argv[1])) process.once('SIGTERM', () => process.exit(143));

  const isImport = (file) => file instanceof URL && /\(node:internal\/modules\/esm\/load:/.test(new Error().stack);
  const read = (file, flags) => /^[aw]x?$/.test(typeof flags === 'string' && flags) || count(file, isImport(file) ? 0 : 1);
  listen(fs, 'open openSync readFile readFileSync copyFile copyFileSync createReadStream openAsBlob', read);
  listen(fs.promises, 'open readFile copyFile', read);
  listen(fs, 'cp cpSync', () => lines.add('unseen'));
  listen(fs.promises, 'cp', () => lines.add('unseen'));
  const children = require('child_process');
  listen(children.ChildProcess.prototype, 'spawn', ({ file, envPairs }) => {
    started(file, Object.fromEntries(envPairs.map((pair) => pair.split(/=(.*)/s, 2))));
  });
  listen(children, 'spawnSync execFileSync', (program, ...rest) => {
    const options = rest.find((it) => it && !Array.isArray(it)) || {};
    started(options.shell || program, options.env || process.env);
  });
  listen(children, 'execSync', () => lines.add('unseen'));
  const { prototype } = require('module');
  const compile = prototype._compile;
  prototype._compile = function (text, file, ...rest) {
    count(file, -1);
    return compile.call(this, text, file, ...rest);
  };
}

try {
  if (log) watch();
} catch {
  // The tests run all the same.
}
