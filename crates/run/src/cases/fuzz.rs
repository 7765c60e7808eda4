//! Whatever a report holds, no failure is made up and none is hidden by a pass.

use proptest::prelude::*;
use serde_json::json;
use tg_base::fuzz::{config, json, text};

use super::{Collector, MAX_DETAIL_CHARS, Status, parse};

const SAMPLES: [&str; 7] = [
    "TAP version 14\n# Subtest: a\n    ok 1 - é # SKIP\n    not ok 2 - b\n      ---\n      type: Error\n      ...\n    1..2\nnot ok 1 - a\nok 2 - c {\n}\n1..2\n",
    "TAP version 13\n# a\nok 1 x\n# SKIP b\n1..1\n",
    "{\"case\":\"a\",\"status\":\"passed\"}\n{\"case\":\"b\",\"status\":\"failed\",\"detail\":\"no\"}\n",
    "<?xml version=\"1.0\"?>\n<testsuites>\n<testsuite name=\"s\" tests=\"2\" time=\"0.1\">\n\
     <testcase classname=\"t\" name=\"a[1]\"><failure message=\"no\">at &lt;x&gt;</failure></testcase>\n\
     <testcase name=\"b\"><skipped/><system-out><![CDATA[<testsuite>]]></system-out></testcase>\n</testsuite>\n</testsuites>\n",
    "<testsuites>\n<testsuite name=\"a\">\n<testcase name=\"c\"><error type=\"E\" message=\"m\"/></testcase>\n</testsuite>\n\
     <testcase name=\"d\" classname=\"test\"/>\n<!-- duration_ms 1 -->\n</testsuites>\n",
    "{\"Action\":\"output\",\"Package\":\"p\",\"Test\":\"TestA/x\",\"Output\":\"no\"}\n\
     {\"Action\":\"fail\",\"Package\":\"p\",\"Test\":\"TestA/x\"}\n{\"Action\":\"pass\",\"Package\":\"p\",\"Test\":\"TestB\"}\n",
    "test a ... ok\ntest b - should panic ... FAILED\n\nfailures:\n\n---- b stdout ----\nno\n\nfailures:\n    b\n",
];
const WORDS: &[&str] = &[
    "<testsuite>",
    "</testsuite>",
    "<testcase/>",
    "/>",
    "<!--",
    "-->",
    "<![CDATA[",
    "&#0;",
    "&x;",
    "::",
    "ImportError",
];

fn reports() -> impl Strategy<Value = String> {
    let case = |status| json!({"fullName": "a [1]", "status": status, "failureMessages": ["x is not a function"]});
    let jest =
        json!({"testResults": [{"name": "f", "message": "", "assertionResults": [case("passed"), case("failed")]}]});
    prop_oneof![4 => text(SAMPLES, WORDS), 1 => json(vec![jest]).prop_map(|report| report.to_string())]
}

proptest! {
    #![proptest_config(config(512))]

    #[test]
    fn a_second_report_never_makes_a_case_better(first in reports(), second in reports()) {
        let mut found = Collector::default();
        let Ok(()) = parse(&first, &mut found) else { return Ok(()) };
        let before = found.cases.clone();
        let may_fail = ["fail", "error", "message", "not ok"].iter().any(|word| first.to_lowercase().contains(word));
        prop_assert!(may_fail || before.named(Status::Failed).next().is_none());
        let _ = parse(&second, &mut found);
        for (name, case) in &before.0 {
            prop_assert!(found.cases.status(name) >= Some(case.status));
            prop_assert!(case.detail.chars().count() <= MAX_DETAIL_CHARS + 1);
        }
    }
}
