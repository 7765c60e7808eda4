//! In `verify`, no note sees state that the test of another has left.

use crate::support::Repo;

const PYTHON: &str = "import os\n\nimport config\n\nFLAG = None\n\n\ndef a(name):\n    return name != 'bad' and True\n\n\n\
    def b(name):\n    return name != 'bad' and True\n";
const MANAGE: &str = "import sys\n\nimport django.conf\nfrom django.core.management import execute_from_command_line\n\n\
    django.conf.settings.configure(DATABASES={'default': {'ENGINE': 'django.db.backends.sqlite3'}})\n\
    execute_from_command_line(sys.argv)\n";

/// Two notes whose guards `a` and `b` lie in `code`. `cases` gives a test file's text for a guard's name.
fn protected(repo: &Repo, code: &str, test: &str, cases: impl Fn(&str) -> String) {
    repo.write(".gitignore", "__pycache__/\nnode_modules\nout\n");
    for name in ["a", "b"] {
        repo.write(test.replace('§', name), cases(name));
    }
    repo.commit().ok();
    for (name, nth) in [("a", 1), ("b", 2)] {
        let test = test.replace('§', name);
        repo.sh(&format!(
            "awk '/!= .bad./ && ++n == {nth} {{ sub(/bad/, \"none\") }} 1' {code} >../new; cp ../new {code}
             git diff {code} >../undo.patch; git checkout -q {code}
             tracer-guard protect {name} --broken-patch ../undo.patch --tests {test}::test_{name}_refuses --invariant I. --reason R."
        ));
    }
    repo.commit().ok();
}

/// Makes the guard `b` depend on a condition that only the test of `a` brings about.
#[track_caller]
fn refuses_a_guard_under(repo: &Repo, code: &str, weakened: &str) {
    let text = repo.read(code);
    let (start, end) = text.rsplit_once("name != 'bad'").unwrap();
    repo.write(code, format!("{start}(name != 'bad' {weakened}){end}"));
    repo.commit().ok();
    repo.run("tracer-guard verify --base HEAD~").exits(1).says("b: violated");
    repo.sh("git reset -q --hard HEAD~");
}

fn python(repo: &Repo, base_class: &str) {
    repo.write("config.py", "AT_IMPORT = IN_A_CASE = False\n");
    repo.write("guards.py", PYTHON);
    protected(repo, "guards.py", "tests/test_§.py", |name| {
        let [at_import, in_a_case] = ["config.AT_IMPORT = True", "config.IN_A_CASE = True; os.environ['LIVE'] = '1'"]
            .map(|line| if name == "a" { line } else { "pass" });
        let file = if name == "a" { "if guards.FLAG: os.makedirs(guards.FLAG, exist_ok=True)" } else { "pass" };
        format!(
            "import os\nimport {}\n\nimport config\nimport guards\n\n{at_import}\n\n\nclass Cases({base_class}):\n    \
             def test_{name}_refuses(self):\n        {in_a_case}\n        {file}\n        assert not guards.{name}('bad')\n\n    \
             def test_{name}_accepts(self):\n        assert guards.{name}('good')\n",
            base_class.rsplit_once('.').unwrap().0
        )
    });
    let shared = "strace -f --seccomp-bpf -o ../calls -s 200 -e trace=execve tracer-guard verify --base HEAD";
    repo.run(shared).ok().says("b: held");
    let starts = repo.sh("grep -c 'execve(\"[^\"]*python3\".*\\(pytest\\|cases.py\\).* = 0$' ../calls");
    assert_eq!(starts, "2", "one start for the cases, and one for the canaries");
    for condition in ["config.IN_A_CASE", "config.AT_IMPORT", "os.environ.get('LIVE')"] {
        refuses_a_guard_under(repo, "guards.py", &format!("or not {condition}"));
    }
    for flag in ["out/flag", "~/.config/app"] {
        repo.append("guards.py", &format!("FLAG = os.path.expanduser('{flag}')\n"));
        refuses_a_guard_under(repo, "guards.py", "or not os.path.exists(FLAG)");
    }
}

#[test]
fn pytest_forks_for_each_note() {
    python(&Repo::new(), "unittest.TestCase");
}

#[test]
fn django_forks_once_its_database_is_ready() {
    let repo = Repo::new();
    repo.write("manage.py", MANAGE);
    repo.write("tests/__init__.py", "");
    python(&repo, "django.test.TestCase");
}

#[test]
fn a_runner_that_cannot_fork_runs_each_note_alone() {
    let repo = Repo::new();
    repo.write("package.json", r#"{"scripts": {"test": "mocha"}}"#);
    repo.write("guards.js", "exports.a = (name) => name != 'bad';\n\n\n\nexports.b = (name) => name != 'bad';\n");
    protected(&repo, "guards.js", "test/§.js", |name| {
        format!(
            "const assert = require('assert');\nconst guards = require('../guards');\n\
             it('test_{name}_refuses', () => {{ global.{name} = true; assert.ok(!guards.{name}('bad')); }});\n\
             it('test_{name}_accepts', () => assert.ok(guards.{name}('good')));\n"
        )
    });
    refuses_a_guard_under(&repo, "guards.js", "|| !global.a");
}
