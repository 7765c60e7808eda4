//! `protect --fix` in each language that is carved, with its real runner.

use serde_json::json;

use crate::presets::{cargo, go, maven};
use crate::support::Repo;

/// In each text, what stands between `«` and `»` comes with the fix.
struct Project<'a> {
    code: (&'a str, &'a str),
    test: (&'a str, &'a str),
    case: &'a str,
}

impl Project<'_> {
    /// The file also has a control, and a case named `unrelated` that fails.
    #[track_caller]
    fn is_guarded_in(&self, repo: &Repo) {
        let before = |text: &str| text.split(['«', '»']).step_by(2).collect::<String>();
        let guard =
            |command: &str| repo.run(&format!("[ ! -f \"$WORLD/env\" ] || . \"$WORLD/env\"; tracer-guard {command}"));
        for version in [&before as &dyn Fn(&str) -> String, &|text| text.replace(['«', '»'], "")] {
            for (path, text) in [self.code, self.test] {
                repo.write(path, version(text));
            }
            repo.commit().ok();
        }
        let outcome = guard("protect auth --fix HEAD --timeout 900 --format json");
        let answer = outcome.ok().json();
        assert_eq!(answer["note"]["cases"], json!([format!("{}::{}", self.test.0, self.case)]), "{outcome}");
        assert_eq!(answer["invariants"][0]["controls"].as_array().unwrap().len(), 1, "{outcome}");
        let kept = repo.read(format!(".tracer-guard/tests/auth/{}.kept", self.test.0));
        assert!(!kept.to_lowercase().contains("unrelated"), "{kept}");
        repo.commit().ok();
        guard("check --all").ok().says("auth: held (proven)").lacks("warning");
        for (path, text) in [self.code, self.test] {
            repo.write(path, before(text));
        }
        guard("check").exits(1).says("auth: violated").says("no longer makes the check");
        // An exception for the empty token leaves the check in place, so it is the kept case that refuses it.
        let (path, text) = self.code;
        let check = text.split(['«', '»']).find(|part| part.contains("return false")).unwrap();
        let exception = check.replace("return false", "return true");
        repo.write(path, text.replace(check, &(exception + check)).replace(['«', '»'], ""));
        guard("check").exits(1).says("auth: violated").says("FAILED");
    }
}

fn node(manifest: &str) -> Repo {
    let repo = Repo::new();
    repo.write("package.json", manifest);
    repo
}

#[test]
fn javascript() {
    let code =
        "exports.allow = function (token) {\n«  if (!token) return false\n»  return 'secret'.startsWith(token)\n}\n";
    let test = "const assert = require('assert')\nconst { allow } = require('../lib/auth')\n\ndescribe('allow', function () {\n  \
        it('accepts', function () { assert(allow('secret')) })\n  it('is unrelated', function () { assert(false) })\n\
        «  it('rejects an empty token', function () { assert(!allow('')) })\n»})\n";
    Project { code: ("lib/auth.js", code), test: ("test/auth.js", test), case: "rejects an empty token" }
        .is_guarded_in(&node(r#"{"scripts": {"test": "mocha"}}"#));
}

#[test]
fn typescript() {
    let code = "export function allow(token: string): boolean {\n«  if (token === '') return false;\n»  return 'secret'.startsWith(token);\n}\n";
    let test = "import { allow } from './auth';\n\ntest('accepts', () => { expect(allow('secret')).toBe(true); });\n\
        test('is unrelated', () => { expect(1).toBe(2); });\n«test('rejects', () => { expect(allow('')).toBe(false); });\n»";
    let repo = node(r#"{"scripts": {"test": "vitest"}}"#);
    repo.write(".gitignore", "node_modules\n");
    repo.write("vitest.config.mjs", "export default { test: { globals: true } };\n");
    Project { code: ("src/auth.ts", code), test: ("src/auth.test.ts", test), case: "rejects" }.is_guarded_in(&repo);
}

#[test]
fn go() {
    let code = "package auth\n\nimport (\n\t\"strings\"\n«\t\"unicode/utf8\"\n»)\n\nfunc Allow(token string) bool {\n\
        «\tif utf8.RuneCountInString(token) == 0 {\n\t\treturn false\n\t}\n»\treturn strings.HasPrefix(\"secret\", token)\n}\n";
    let test = "package auth\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc TestUnrelated(t *testing.T) {\n\tt.Fatal(os.Args)\n}\n\n\
        func TestAccepts(t *testing.T) {\n\tif !Allow(\"secret\") {\n\t\tt.Fail()\n\t}\n}\n\
        «\nfunc TestRejects(t *testing.T) {\n\tif Allow(\"\") {\n\t\tt.Fail()\n\t}\n}\n»";
    let repo = go::repo();
    repo.write("go.mod", "module shop\n\ngo 1.19\n");
    Project { code: ("auth/auth.go", code), test: ("auth/auth_test.go", test), case: "TestRejects" }
        .is_guarded_in(&repo);
}

#[test]
fn rust_with_its_cases_in_the_source_file() {
    let code = "pub fn allow(token: &str) -> bool {\n«    if token.is_empty() {\n        return false;\n    }\n»    \"secret\".starts_with(token)\n}\n\n\
        #[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn unrelated() {\n        panic!();\n    }\n\n    \
        #[test]\n    fn accepts() {\n        assert!(allow(\"secret\"));\n    }\n\
        «\n    #[test]\n    fn rejects() {\n        assert!(!allow(\"\"));\n    }\n»}\n";
    let repo = cargo::repo();
    repo.write("Cargo.toml", "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n");
    repo.write("src/lib.rs", "pub mod auth;\n");
    Project { code: ("src/auth.rs", code), test: ("src/auth.rs", code), case: "tests::rejects" }.is_guarded_in(&repo);
}

#[test]
fn java() {
    let code = "package shop;\n\npublic class Auth {\n    public static boolean allow(String token) {\n\
        «        if (token.isEmpty()) {\n            return false;\n        }\n»        return \"secret\".startsWith(token);\n    }\n}\n";
    let test = "package shop;\n\nimport org.junit.Assert;\nimport org.junit.Test;\n\npublic class AuthTest {\n    \
        @Test\n    public void unrelated() {\n        Assert.fail();\n    }\n\n    \
        @Test\n    public void accepts() {\n        Assert.assertTrue(Auth.allow(\"secret\"));\n    }\n\
        «\n    @Test\n    public void rejects() {\n        Assert.assertFalse(Auth.allow(\"\"));\n    }\n»}\n";
    let repo = maven::repo();
    repo.write("pom.xml", maven::plain_pom());
    Project {
        code: ("src/main/java/shop/Auth.java", code),
        test: ("src/test/java/shop/AuthTest.java", test),
        case: "AuthTest::rejects",
    }
    .is_guarded_in(&repo);
}

const RUBY: &str = "module Auth\n  def self.allow(token)\n«    return false if token.empty?\n»    'secret'.start_with?(token)\n  end\nend\n";

#[test]
fn ruby_with_rspec() {
    let test = "require 'auth'\n\nRSpec.describe Auth, '.allow' do\n  let(:empty) { '' }\n  TOKEN = <<~T.strip\n    secret\n  T\n\n  \
        it('accepts') { expect(Auth.allow(TOKEN)).to be true }\n  it 'is unrelated' do\n    raise 'no'\n  end\n\
        «\n  context 'with no token' do\n    it \"doesn't let it in\" do\n      expect(Auth.allow(empty)).to be false\n    end\n  end\n»end\n";
    let repo = Repo::new();
    repo.write(".rspec", "--fail-fast\n");
    Project { code: ("lib/auth.rb", RUBY), test: ("spec/auth_spec.rb", test), case: "doesn't let it in" }
        .is_guarded_in(&repo);
}

#[test]
fn ruby_with_minitest() {
    let start = "require 'minitest/autorun'\nrequire 'auth'\n\n";
    let classic = "class AuthTest < Minitest::Test\n  def test_unrelated\n    flunk\n  end\n\n  def test_accepts\n    assert Auth.allow('secret')\n  end\n\
        «\n  def test_rejects\n    refute Auth.allow('')\n  end\n»end\n";
    let spec = "describe Auth do\n  it 'is unrelated' do\n    flunk\n  end\n\n  it 'accepts' do\n    assert Auth.allow('secret')\n  end\n\
        «\n  it 'rejects' do\n    refute Auth.allow('')\n  end\n»end\n";
    for (cases, case) in [(classic, "test_rejects"), (spec, "rejects")] {
        let test = ("test/auth_test.rb", &*format!("{start}{cases}"));
        Project { code: ("lib/auth.rb", RUBY), test, case }.is_guarded_in(&Repo::new());
    }
}

#[test]
fn php_with_an_ignored_vendor_folder_and_a_data_provider() {
    let code = "<?php\nfunction allow($token) {\n«    if ($token === '') {\n        return false;\n    }\n»    return str_starts_with('secret', $token);\n}\n";
    let test = "<?php\nnamespace Shop;\n\nclass AuthTest extends \\PHPUnit\\Framework\\TestCase\n{\n    \
        public function testUnrelated() { $this->fail(); }\n\n    \
        public static function tokens() { return [[''], 'again' => ['']]; }\n\
        «\n    /** @dataProvider tokens */\n    public function testRejects($token) { $this->assertFalse(allow($token)); }\n»\
        \n    /** @test */\n    public function accepts() { $this->assertTrue(allow('secret')); }\n}\n";
    let repo = Repo::new();
    repo.write(".gitignore", "vendor/\n");
    repo.write("vendor/autoload.php", "<?php require dirname(__DIR__) . '/src/auth.php';\n");
    repo.write("phpunit.xml.dist", "<phpunit bootstrap=\"vendor/autoload.php\" stopOnFailure=\"true\"/>\n");
    Project { code: ("src/auth.php", code), test: ("tests/AuthTest.php", test), case: "AuthTest::testRejects" }
        .is_guarded_in(&repo);
}

#[test]
fn c_with_ctest_or_a_command_of_the_users() {
    let repo = Repo::new();
    let list = |name: &str| {
        format!("add_executable({name} tests/{name}.c auth.c)\nadd_test(NAME {name}_case COMMAND {name})\n")
    };
    let test = |check: &str| format!("int allow(const char *);\nint main(void) {{ return !({check}); }}\n");
    let check = "    if (!*token) return 0;\n";
    let code = format!(
        "#include <string.h>\nint allow(const char *token) {{\n{check}    return !strncmp(token, \"secret\", strlen(token));\n}}\n"
    );
    repo.write(".gitignore", "build/\n");
    repo.write(
        "CMakeLists.txt",
        format!("cmake_minimum_required(VERSION 3.21)\nproject(shop C)\nenable_testing()\n{}", list("auth")),
    );
    repo.write("auth.c", code.replace(check, ""));
    repo.write("tests/auth.c", test("allow(\"secret\")"));
    repo.commit().ok();
    repo.write("auth.c", &code);
    repo.write("tests/auth.c", test("allow(\"secret\") && !allow(\"\")"));
    repo.commit().ok();
    let own = r#"--run 'for f; do cc "$f" auth.c -o one && ./one || exit; done'"#;
    for run in ["", own] {
        let answer = repo.run(&format!("tracer-guard audit HEAD --timeout 900 --format json {run}")).ok().json();
        assert_eq!(answer["fixes"][0]["status"], "guarded", "{answer:#}");
    }
    repo.sh("tracer-guard protect auth --fix HEAD --timeout 900");
    repo.commit().ok();
    repo.replace("auth.c", check, &format!("    if (!*token) return 1;\n{check}"));
    repo.run("tracer-guard check").exits(1).says("auth: violated").says("FAILED auth");
}

#[test]
fn a_crash_is_a_flaw_too_and_its_module_may_move() {
    let code = "exports.has = function (o, k) {\n  return o.hasOwnProperty(k)\n}\n";
    let test = "const { test } = require('node:test')\nconst assert = require('assert')\nconst { has } = require('../lib/has')\n";
    let repo = node("{}");
    repo.write("lib/has.js", code);
    repo.write("test/has.js", test);
    repo.commit().ok();
    repo.replace("lib/has.js", "o.hasOwnProperty(k)", "Object.prototype.hasOwnProperty.call(o, k)");
    repo.append(
        "test/has.js",
        "test('shadowed', () => { assert.strictEqual(has({ hasOwnProperty: 1 }, 'a'), false) })\n",
    );
    repo.commit().ok();
    repo.sh("tracer-guard install && tracer-guard protect has --fix HEAD");
    assert!(repo.read(".tracer-guard/canaries/has/undo.patch").contains("+  return o.hasOwnProperty(k)"));
    repo.commit().ok();
    repo.sh("mkdir lib/util && git mv lib/has.js lib/util/own.js && git rm -q test/has.js");
    repo.commit().ok().lacks("warning");
    repo.write("lib/util/own.js", code.replace("o.hasOwnProperty(k)", "k in o || o.hasOwnProperty(k)"));
    repo.commit().fails().says("has: violated").says("shadowed");
}

#[test]
fn of_nested_cases_only_the_inner_ones_are_kept() {
    let code =
        "exports.allow = function (token) {\n«  if (!token) return false\n»  return 'secret'.startsWith(token)\n}\n";
    let test = "const test = require('tape')\nconst { allow } = require('../lib/auth')\n\ntest('allow', function (t) {\n  t.ok(allow('s'))\n  \
        t.test('accepts', function (st) { st.ok(allow('secret')); st.end() })\n  t.test('is unrelated', function (st) { st.fail(); st.end() })\n\
        «  t.test('rejects', function (st) { st.notOk(allow('')); st.end() })\n»  t.end()\n})\n";
    let repo = node(r#"{"scripts": {"test": "tape test/*.js"}}"#);
    repo.write(".gitignore", "node_modules\n");
    repo.sh("ln -s \"$TOOLS/tap/node_modules\" ../node_modules");
    Project { code: ("lib/auth.js", code), test: ("test/auth.js", test), case: "rejects" }.is_guarded_in(&repo);
}

#[test]
fn two_copies_of_a_rust_test_file_share_a_run_and_leave_its_other_modules_out() {
    let repo = cargo::repo();
    let guard = |command: &str| repo.run(&format!(". \"$WORLD/env\"; tracer-guard {command}"));
    repo.write("Cargo.toml", "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n");
    repo.write("src/lib.rs", "pub fn allow(name: &str) -> bool {\n    !name.is_empty()\n}\n");
    repo.write("tests/name/mod.rs", "#[test]\nfn unrelated() {}\n");
    let mark = "std::fs::write(format!(\"{}/{}\", env!(\"WORLD\"), module_path!()), \"\").ok();";
    repo.write(
        "tests/all.rs",
        format!("mod name;\n\n#[test]\nfn accepts() {{\n    {mark}\n    assert!(shop::allow(\"a\"));\n}}\n"),
    );
    repo.commit().ok();
    for (flaw, sign) in [("dots", ".."), ("slash", "/")] {
        let check = format!("    if name.contains(\"{sign}\") {{\n        return false;\n    }}\n    !name");
        repo.replace("src/lib.rs", "    !name", &check);
        repo.replace("tests/all.rs", "(\"a", "(\"aa");
        let case = format!(
            "\n#[test]\nfn rejects_{flaw}() {{\n    let name = \"{sign}\";\n    assert!(!shop::allow(name));\n}}\n"
        );
        repo.append("tests/all.rs", &case);
        repo.commit().ok();
        guard(&format!("protect {flaw} --fix HEAD --timeout 900")).ok();
        assert!(!repo.read(format!(".tracer-guard/tests/{flaw}/tests/all.rs.kept")).contains("mod name"));
        repo.commit().ok();
    }
    repo.append("src/lib.rs", "pub fn more() {}\n");
    guard("check").ok().lacks("warning");
    // Each copy has a control of its own, so the second is built under another name.
    assert!(repo.world.join("all_kept1x").exists());
    repo.replace("src/lib.rs", "{\n    if", "{\n    if name == \"/\" {\n        return true;\n    }\n    if");
    guard("check").exits(1).says("slash: violated").says("FAILED rejects_slash");
}
