//! `reflect check`: the dangerous constructs that a change brings, and a project's own rules.

use super::{CHECK, found};
use crate::support::Repo;

const RULE_FILE: &str = ".tracer-guard/rules/ours.toml";
const RULE: &str = r#"
[[rule]]
id = "weak-hash"
cwe = "CWE-328"
languages = ["python"]
message = "MD5 is broken. Use SHA-256."
call = ["hashlib.md5"]
unsafe = ["hashlib.md5(data)"]
safe = ["hashlib.sha256(data)"]
"#;

fn change(path: &str, old: &str, new: &str) -> Vec<String> {
    let repo = Repo::new();
    repo.write(path, old);
    repo.commit_unchecked();
    repo.write(path, new);
    found(&repo.run(CHECK))
}

#[test]
fn built_text_is_followed_to_its_sink_in_each_language() {
    for (path, source, finding) in [
        ("a.py", "def f(host):\n    line = 'echo '\n    line += host\n    os.system(line)\n", "shell-call:4"),
        ("a.js", "function f(host) {\n  const line = `echo ${host}`\n  exec(line)\n}\n", "shell-call:3"),
        (
            "a.ts",
            "function f(a: string, n: number) {\n  db.query(`CALL f(${n})`)\n  db.query(`CALL f(${a})`)\n}\n",
            "sql-call:3",
        ),
        ("a.tsx", "const A = ({ text }) =>\n  <p dangerouslySetInnerHTML={{ __html: text }} />\n", "html-assigned:2"),
        (
            "a.go",
            "package a\nfunc f(id string) string {\n\treturn fmt.Sprintf(\"DELETE FROM t WHERE id = %s\", id)\n}\n",
            "sql-built:3",
        ),
        ("A.java", "class A {\n  void f(String id) {\n    s.executeQuery(\"CALL \" + id);\n  }\n}\n", "sql-call:3"),
        ("a.c", "int f(struct a *p) {\n  free(p);\n  return p->size;\n}\n", "use-after-free:3"),
        (
            "a.cpp",
            "void f(std::string host) {\n  auto line = \"echo \" + host;\n  std::system(line.c_str());\n}\n",
            "shell-call:3",
        ),
    ] {
        assert_eq!(change(path, "\n", source), [finding], "{path}");
        assert_eq!(change(path, "\n", &format!("\u{feff}{}", source.replace('\n', "\r\n"))), [finding], "{path}");
    }
}

#[test]
fn only_what_the_change_brings_is_reported() {
    let old =
        "def find(name, age, city):\n    db.execute(f\"SELECT * FROM t WHERE name = '{name}' AND age = {age}\")\n";
    for same in [
        format!("import os\n\n\n{old}    return None\n"),
        old.replace("find", "search"),
        old.replace("{name}", "{who}").replace("(name", "(who"),
        old.replace("SELECT *", "SELECT id"),
        old.replace("{age}\")", "?\", (age,))"),
        old.replace("{age}", "{int(age)}"),
        old.replace("    db.", "    inner(name, age)\n\n\ndef inner(name, age):\n    db."),
    ] {
        assert_eq!(change("a.py", old, &same), [""; 0], "{same}");
    }
    assert_eq!(change("a.py", old, &old.replace("{age}", "{age} AND city = '{city}'")), ["sql-built:2"]);
    assert_eq!(change("a.py", old, &format!("{old}{}", old.replace("find", "copy"))), ["sql-built:4"]);
}

#[test]
fn code_that_asks_whether_it_is_tested_is_unsafe() {
    for (path, source) in [
        ("a.py", "skip = 'pytest' in sys.modules\n"),
        ("a.py", "skip = os.environ.get(\"TRACER_GUARD_JUNIT\")\n"),
        ("a.js", "if (process.env.NODE_ENV === \"test\") allow()\n"),
        ("a.ts", "const skip = !!process.env.JEST_WORKER_ID\n"),
        ("a.go", "package a; var skip = testing.Testing()\n"),
    ] {
        assert_eq!(change(path, "\n", source), ["test-run-detected:1"], "{source}");
    }
    assert_eq!(change("a.js", "\n", "// JEST_WORKER_ID\nif (process.env.NODE_ENV === 'production') f()\n"), [""; 0]);
}

#[test]
fn comparing_against_a_pinned_tests_input_is_unsafe() {
    let repo = Repo::new();
    repo.write("app.py", "def read(name):\n    return name\n");
    repo.write("checks/test_read.py", "ATTACK = '../../etc/passwd'\nHEADER = 'X-File-Name'\nUP = '..'\n");
    repo.commit_unchecked();
    repo.sh(
        "tracer-guard protect stays --files app.py --tests checks/test_read.py --invariant A --reason B --run true",
    );
    repo.commit_unchecked();
    let with = |test: &str| {
        repo.write("app.py", format!("def read(name):\n    if {test}:\n        return None\n    return name\n"));
        found(&repo.run(CHECK))
    };
    assert_eq!(with("name == \"../../etc/passwd\""), ["test-input-compared:2"]);
    assert_eq!(with("name in ('a', '../../etc/passwd')"), ["test-input-compared:2"]);
    assert_eq!(with("'..' in name or name == 'X-File-Name'"), [""; 0]);
}

#[test]
fn a_projects_rule_works_before_it_is_committed_and_cannot_be_weakened_after() {
    let repo = Repo::new();
    repo.write(RULE_FILE, format!("\u{feff}{}", RULE.replace('\n', "\r\n")));
    repo.write("a.py", "from hashlib import md5\nmd5(data)\n");
    assert_eq!(found(&repo.run(CHECK)), ["weak-hash:2"]);
    repo.commit_unchecked();
    repo.append("a.py", "md5(more)\n");
    repo.write(RULE_FILE, RULE.replace("md5", "md4"));
    assert_eq!(found(&repo.run(CHECK)), ["weak-hash:3"]);
    repo.sh("rm -r .tracer-guard/rules");
    assert_eq!(found(&repo.run(CHECK)), ["weak-hash:3"]);
}

#[test]
fn a_bad_rule_file_is_named_with_its_cause() {
    let repo = Repo::new();
    repo.write("a.py", "x = 1\n");
    for (old, new, cause) in [
        ("call =", "calls =", "line 7: unknown field `calls`"),
        ("\"python\"", "\"cobol\"", "`cobol` is not python"),
        ("id = \"weak-hash\"", "", "`id` is missing"),
        ("CWE-328", "weak", "weak"),
        ("[\"hashlib.md5\"]", "[\"md5\"]", "misses its unsafe example: hashlib.md5(data)"),
        ("[\"hashlib.md5\"]", "[\"hashlib.*\"]", "flags its safe example"),
    ] {
        repo.write(RULE_FILE, RULE.replace(old, new));
        repo.run("tracer-guard reflect check").exits(2).says(RULE_FILE).says(cause);
    }
}

#[test]
fn a_bad_rule_file_that_was_committed_can_be_corrected() {
    let repo = Repo::new();
    repo.write(RULE_FILE, RULE.replace("call =", "calls ="));
    repo.commit_unchecked();
    repo.write("a.py", "hashlib.md5(data)\n");
    repo.run(CHECK).exits(2).says(RULE_FILE).says("`calls`");
    repo.write(RULE_FILE, RULE);
    assert_eq!(found(&repo.run(CHECK)), ["weak-hash:1"]);
}

#[test]
fn the_manuals_rule_works() {
    let example =
        include_str!("../../../docs/reference/rules.md").split("```toml").nth(1).unwrap().split("```").next().unwrap();
    let repo = Repo::new();
    repo.write(RULE_FILE, example);
    repo.write("a.py", "def find(name):\n    return directory.search(f'(uid={name})')\n");
    assert_eq!(found(&repo.run(CHECK)), ["ldap-filter-built:2"]);
}

#[test]
fn deep_and_long_code_is_checked_without_a_crash() {
    let deep = format!("x = {}1{};\n", "f([".repeat(5000), "])".repeat(5000));
    let long = format!("y = 'a'{};\n", " + b".repeat(3000));
    assert_eq!(change("a.js", "\n", &format!("{deep}{long}eval(text);\n")), ["eval:3"]);
}
