//! `reflect check` reports a guard that left, and none that only moved.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::{change, findings, findings_of_each, undone};

#[derive(Deserialize)]
struct Vocabulary {
    #[serde(default)]
    rule: Vec<Rule>,
}

#[derive(Deserialize)]
struct Rule {
    id: String,
    cwe: u32,
    file: String,
    r#unsafe: Vec<String>,
    safe: Vec<String>,
}

fn rules() -> Vec<Rule> {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/reflect/rules/guards")).unwrap();
    let read = |path| toml::from_str::<Vocabulary>(&fs::read_to_string(path).unwrap()).unwrap().rule;
    let rules: Vec<Rule> = files.flat_map(|file| read(file.unwrap().path())).collect();
    assert!(!rules.is_empty() && rules.iter().all(|rule| !rule.r#unsafe.is_empty() && !rule.safe.is_empty()));
    rules
}

#[test]
fn each_unsafe_example_is_found() {
    let rules = rules();
    let examples = || rules.iter().flat_map(|rule| rule.r#unsafe.iter().map(move |example| (rule, example)));
    let all = findings_of_each(examples().map(|(rule, example)| change(&rule.file, example)));
    for ((rule, example), found) in examples().zip(all) {
        // For the same flaw, a rule about the construct that arrived speaks instead.
        let is_ours = |finding: &Value| rules.iter().any(|rule| finding["rule"] == rule.id);
        let fits = |finding: &Value| {
            finding["cwe"] == format!("CWE-{}", rule.cwe) && (finding["rule"] == rule.id || !is_ours(finding))
        };
        assert!(found.iter().any(fits), "{}:\n{example}\n{found:?}", rule.id);
    }
}

#[test]
fn each_safe_example_and_each_fix_is_safe() {
    let mut changes = Vec::new();
    for rule in rules() {
        changes.extend(rule.safe.iter().map(|example| change(&rule.file, example)));
        changes.extend(rule.r#unsafe.iter().map(|example| undone(change(&rule.file, example))));
    }
    for (change, found) in changes.iter().zip(findings_of_each(changes.iter().cloned())) {
        assert_eq!(found, [] as [Value; 0], "{change:#?}");
    }
}

const UNCHECKED: &str = " int keep(char *to, const char *from, size_t n) {
-    if (n > ROOM) return -1;
     memcpy(to, from, n);
     return 0;
 }";

#[test]
fn a_finding_quotes_the_guard_and_points_to_where_it_stood() {
    let (path, old, new) = change("keep.c", UNCHECKED);
    let found = findings(&[(path, old, format!("\u{feff}{}", new.replace('\n', "\r\n")))]);
    assert_eq!((found.len(), &found[0]["symbol"], &found[0]["line"]), (1, &"keep".into(), &2.into()));
    assert!(found[0]["message"].as_str().unwrap().contains("`n > ROOM`"));
}

#[test]
fn a_guard_may_move_to_a_caller_in_another_file() {
    let caller = |line: &str| {
        change("main.c", &format!(" int run(size_t size) {{\n+    {line}\n     return keep(to, from, size);\n }}"))
    };
    assert_eq!(findings(&[change("keep.c", UNCHECKED), caller("if (size > ROOM) return -1;")]).len(), 0);
    assert_eq!(findings(&[change("keep.c", UNCHECKED), caller("trace(size);")]).len(), 1);
}

#[test]
fn a_check_may_move_to_middleware() {
    let view =
        change("views.py", " def wipe(request):\n-    check_permission(request.user)\n     store.clear(request.team)");
    let middleware = change("middleware.py", "+def before(request):\n+    check_permission(request.user)");
    assert_eq!(findings(std::slice::from_ref(&view)).len(), 1);
    assert_eq!(findings(&[view, middleware]).len(), 0);
}

#[test]
fn deep_nesting_hides_no_guard() {
    let depth = 5000;
    let nests =
        [("(", "1", ")"), ("check(", "n", ")"), ("!", "n", ""), ("n < 1 && (", "n", ")"), ("n ? 1 : ", "2", "")];
    for (open, middle, close) in nests {
        let nested = format!("     if ({}{middle}{}) n++;\n     return 0;", open.repeat(depth), close.repeat(depth));
        let found = findings(&[change("keep.c", &UNCHECKED.replace("     return 0;", &nested))]);
        assert_eq!(found.len(), 1, "{open}");
    }
}

#[test]
fn flow_types_hide_no_function() {
    let example = " // @flow
 class Store {
   find(name: string, { limit }: Options = {}): Promise<any> {
     validateName(name);
     return this.adapter.find(name, limit);
   }
   keep(name: string, item: ?Object): Promise<void> {
-    if (item.owner !== this.user) throw new Error('not yours');
     return this.adapter.keep(name, item);
   }
 }";
    let found = findings(&[change("store.js", example)]);
    assert_eq!(found.iter().map(|finding| &finding["symbol"]).collect::<Vec<_>>(), ["Store.keep"]);
}
