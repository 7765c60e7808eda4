// A reporter for `node --test`. Node's own JUnit turns a test with subtests into a suite, and drops that test's result.
// This one adds it as a case beside the suite.
"use strict";
const { junit } = require("node:test/reporters");

/** @param {AsyncIterable<any>} events */
async function* withParents(events) {
  let lastNesting = 0;
  for await (const event of events) {
    yield event;
    if (event.type !== "test:pass" && event.type !== "test:fail") continue;
    const { data } = event;
    // A test ends right after its last subtest.
    if (data.nesting < lastNesting && data.details.type !== "suite") {
      const isOwn = event.type === "test:fail" && data.details.error?.failureType !== "subtestsFailed";
      yield { type: "test:start", data };
      yield isOwn ? event : { type: "test:pass", data: { ...data, details: { ...data.details, error: undefined } } };
    }
    lastNesting = data.nesting;
  }
}

/** @param {AsyncIterable<any>} events */
module.exports = async function* (events) {
  yield* junit(withParents(events));
};
