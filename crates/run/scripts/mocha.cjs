// A mocha reporter for tracer-guard. It also keeps the run to the given files, which a config's `spec` would add to.
const fs = require('fs');
const path = require('path');
// The copy that is running, wherever it is installed.
const loaded = require(require.resolve('mocha', { paths: [path.dirname(fs.realpathSync(process.argv[1]))] }));
const Mocha = loaded.default || loaded;
const { loadFiles, loadFilesAsync, run } = Mocha.prototype;

function wanted(mocha) {
  mocha.bail(false);
  return [].concat(mocha.options.file || [], process.env.TRACER_GUARD_FILES.split('\n')).map((file) => path.resolve(file));
}

// Readies one file, and returns what turns a failure to load it into a failing case.
function begin(mocha, file) {
  const { suite } = mocha;
  const [suites, tests] = [suite.suites.length, suite.tests.length];
  mocha.files = [file];
  return (error) => {
    [suite.suites.length, suite.tests.length] = [suites, tests];
    // A `describe` that threw is still open, and would enclose the next file's cases.
    mocha.ui(mocha.options.ui);
    const standIn = new Mocha.Test(file, () => Promise.reject(error));
    suite.addTest(Object.assign(standIn, { unloadable: true }));
  };
}

Object.assign(Mocha.prototype, {
  parallelMode() {
    return this;
  },
  loadFiles() {
    for (const file of wanted(this)) {
      const failed = begin(this, file);
      try {
        loadFiles.call(this);
      } catch (error) {
        failed(error);
      }
    }
  },
  async loadFilesAsync(options) {
    for (const file of wanted(this)) {
      const failed = begin(this, file);
      await loadFilesAsync.call(this, options).catch(failed);
    }
  },
  // A server that a test left open would keep the process alive.
  run() {
    return run.call(this, (failures) => process.exit(failures ? 1 : 0));
  },
});

function explain(error) {
  const frames = String(error.stack).split('\n').filter((line) => /^\s+at (?!.*\bnode:)/.test(line));
  return [`${error.name || 'Error'}: ${error.message}`, ...frames].join('\n');
}

module.exports = function (runner, options) {
  new Mocha.reporters.Dot(runner, options);
  // Tests may stub these.
  const [report, write, stringify] = [fs.openSync(process.env.TRACER_GUARD_JUNIT, 'a'), fs.writeSync, JSON.stringify];
  const record = (test, status, detail) => {
    const name = [test.parent && test.parent.fullTitle(), test.title].filter(Boolean).join('::');
    write(report, `${stringify({ case: name, status, detail })}\n`);
  };
  runner.on('pass', (test) => record(test, 'passed'));
  runner.on('pending', (test) => record(test, 'skipped'));
  runner.on('fail', (test, error) => {
    const detail = explain(error);
    if (test.type !== 'hook') return record(test, test.unloadable ? 'unloadable' : 'failed', detail);
    if (test.title.startsWith('"after')) record(test, 'unloadable', detail);
    // mocha gives up the rest of the hook's suite.
    test.parent.eachTest((left) => left.state || left.isPending() || record(left, 'unloadable', detail));
  });
};
