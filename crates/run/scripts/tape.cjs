// Loaded before one tape file, to report to tracer-guard. tape's TAP does not show which test encloses which, and a
// comment in it looks like a title.
const fs = require('fs');
const path = require('path');
const file = process.argv[1];
const { Test } = require(require.resolve('tape', { paths: [path.dirname(file)] }));
const [report, write, stringify] = [fs.openSync(process.env.TRACER_GUARD_JUNIT, 'a'), fs.writeSync, JSON.stringify];
const record = (name, status, detail) => write(report, `${stringify({ case: name, status, detail })}\n`);
const thrown = (error) => `${error && error.name}: ${error && error.message}`;
const names = new WeakMap();
const { run } = Test.prototype;
let latest;

Test.prototype.run = function () {
  const name = (latest = names.get(this) || this.name);
  const seen = new Set(this._skip || this._todo ? ['skipped'] : []);
  this.on('test', (inner) => {
    names.set(inner, `${name} > ${inner.name}`);
    seen.add('inner');
  });
  this.on('result', (result) => {
    if (typeof result === 'string') return;
    const status = result.skip || result.todo ? 'skipped' : result.ok ? 'passed' : 'failed';
    seen.add(status);
    if (status !== 'failed') return;
    record(name, status, result.operator === 'error' ? thrown(result.error) : `AssertionError: ${result.name}`);
  });
  this.once('end', () => {
    if (seen.has('passed') || !seen.size) record(name, 'passed');
    else if (seen.has('skipped')) record(name, 'skipped');
  });
  try {
    return run.call(this);
  } catch (error) {
    // tape would let it end the process, and with it the other cases.
    this.error(error);
    if (!this.calledEnd) this.end();
  }
};

process.on('uncaughtExceptionMonitor', (error) => record(latest || file, latest ? 'failed' : 'unloadable', thrown(error)));
