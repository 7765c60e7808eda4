//! What a note's cases use is learned. An edit elsewhere runs nothing, and an edit to that runs them.

use super::*;

#[test]
fn an_edit_that_no_case_can_notice_runs_nothing() {
    spares_runs(project());
}

#[test]
fn so_it_is_with_a_current_python() {
    let repo = project();
    repo.sh(
        "\"$TOOLS/python/bin/python3\" -m venv --without-pip --system-site-packages .venv; echo '*' >.venv/.gitignore",
    );
    spares_runs(repo);
}

#[test]
fn so_it_is_with_a_runner_that_python_starts_as_a_script() {
    let repo = project();
    repo.sh("git rm -q tests/conftest.py");
    repo.write(
        "manage.py",
        "from django.conf import settings\nfrom django.core import management\n\n\
         settings.configure()\nmanagement.execute_from_command_line()\n",
    );
    repo.write(
        "tests/test_checks.py",
        "import os\nimport unittest\n\nfrom app import checks\n\nopen((os.environ.get('XDG_CACHE_HOME') or os.environ['WORLD']) + '/runs', 'a').write('.')\n\n\n\
         class Checks(unittest.TestCase):\n    def test_dots_is_refused(self):\n        self.assertIsNone(checks.dots('..'))\n\n\
         \x20   def test_a_name_passes(self):\n        self.assertEqual(checks.dots('a'), 'a')\n",
    );
    repo.commit().ok();
    let repo = protected(repo, &["dots"]);
    assert!(repo.read("SECURITY_NOTES.md").contains("cases.py"));
    repo.replace("app/unused.py", "1", "2");
    assert_eq!(commit_cost(&repo), 0);
    repo.replace("lib/text.py", "return name", "return name.replace('..', '.')");
    assert_eq!(refusers(&repo), ["dots"]);
}

fn spares_runs(repo: Repo) {
    let repo = protected(repo, &["dots"]);
    for (path, old, new, runs) in [
        ("app/unused.py", "1", "2", 0),
        (CODE, "name.title()", "name.upper()", 0),
        ("tests/test_checks.py", "from", "import os\nfrom", 0),
        (CODE, "def idle(name)", "def idle(name=None)", 2),
        ("lib/text.py", "return name", "print(name)\n    return name", 2),
        (CODE, "name.upper()", "(yield name)", 1),
    ] {
        repo.replace(path, old, new);
        repo.sh("mktemp");
        assert_eq!(commit_cost(&repo), runs, "{new}");
    }
    repo.write("app/new.py", "");
    assert_eq!(commit_cost(&repo), 2);
}

#[test]
fn what_the_cases_use_outside_watch_is_guarded() {
    let repo = with_notes(&["dots"]);
    repo.replace("lib/text.py", "return name", "return name.replace('..', '.')");
    repo.commit().fails().says("Changed:   lib/text.py").says("test_dots_is_refused");
    repo.sh("git reset -q --hard");
    repo.replace("data/bad.json", "..", "...");
    assert_eq!(refusers(&repo), ["dots"]);
}

#[test]
fn an_idle_function_is_no_place_to_hide_a_change() {
    let repo = with_notes(&["dots"]);
    for new in ["name\nBAD['dots'] = '...'", "name\n        name", "name\n    break"] {
        repo.replace(CODE, "name.title()", new);
        assert_eq!(refusers(&repo), ["dots"], "{new}");
    }
    // It was idle when it was changed, and is not any longer.
    repo.replace(CODE, "name.title()", "name.strip('.')");
    assert_eq!(commit_cost(&repo), 0);
    repo.replace(CODE, "def dots(name):\n", "def dots(name):\n    name = idle(name)\n");
    assert_eq!(refusers(&repo), ["dots"]);
}

#[test]
fn a_program_that_does_not_report_may_have_read_anything() {
    for (call, runs) in [
        ("[sys.executable, '-c', 'pass']", 0),
        ("[sys.executable, 'app/__init__.py']", 0),
        ("['cat', 'app/unused.py']", 2),
        ("[sys.executable, '-c', 'pass'], env={}", 2),
        ("[sys.executable, '-BI', '-c', 'pass']", 2),
    ] {
        let repo = project();
        repo.append("lib/text.py", &format!("import subprocess, sys\nsubprocess.run({call}, check=True)\n"));
        repo.commit().ok();
        let repo = protected(repo, &["dots"]);
        repo.replace("app/unused.py", "1", "2");
        assert_eq!(commit_cost(&repo), runs, "{call}");
    }
}

#[test]
fn a_child_process_and_a_thread_report_what_they_enter() {
    for start in [
        "import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'from app import unused; unused.helper()'], check=True)",
        "from concurrent.futures import ThreadPoolExecutor\nfrom app import unused\nThreadPoolExecutor().submit(unused.helper).result()",
    ] {
        let repo = project();
        repo.append("lib/text.py", &format!("{start}\n"));
        repo.commit().ok();
        let repo = protected(repo, &["dots"]);
        repo.replace(CODE, "name.title()", "name.upper()");
        assert_eq!(commit_cost(&repo), 0, "{start}");
        repo.replace("app/unused.py", "1", "1 / 0");
        assert_eq!(refusers(&repo), ["dots"], "{start}");
    }
}

#[test]
fn a_damaged_or_lost_cache_costs_only_runs() {
    let repo = with_notes(&["dots"]);
    for damage in ["for f in ~/.cache/tracer-guard/*/*.json; do echo '[{' >$f; done", "rm -r ~/.cache/tracer-guard"] {
        repo.sh(damage);
        repo.append("app/unused.py", "# More.\n");
        assert_eq!(commit_cost(&repo), 2, "{damage}");
    }
}

#[test]
fn a_file_that_is_opened_from_its_folder_counts_as_read() {
    let repo = project();
    repo.write("app/list.txt", "a");
    repo.append(
        "lib/text.py",
        "import os\nassert os.read(os.open('list.txt', 0, dir_fd=os.open('app', 0)), 1) == b'a'\n",
    );
    repo.commit().ok();
    let repo = protected(repo, &["dots"]);
    repo.write("app/list.txt", "b");
    assert_eq!(refusers(&repo), ["dots"]);
}

#[test]
fn code_that_fails_only_when_it_is_traced_goes_through() {
    let repo = with_notes(&["dots"]);
    repo.append(CODE, "import os\nassert 'NODE_OPTIONS' not in os.environ\n");
    repo.commit().ok().lacks("warning");
    weaken(&repo, "dots");
    assert_eq!(refusers(&repo), ["dots"]);
}
