//! The first run names all that the tests lack, and what it names is enough.

use super::{settings, store};

#[test]
fn one_message_names_the_ignored_files_the_variables_and_the_server() {
    let repo = store(
        "import socket\nif not os.path.exists('.env') or not os.path.isdir('data'):\n    raise SystemError('not set up')\n\
         MODE, REGION = os.environ['APP_MODE'], os.environ['APP_REGION']\nsocket.create_connection(('127.0.0.1', 1))",
    );
    repo.sh("echo A=1 >.env; mkdir data; echo >debug.log");
    let stopped = repo.run("tracer-guard audit");
    stopped.exits(2).says("need `.env`, `data`, which git ignores").says("APP_MODE, APP_REGION to be set");
    stopped.says("Connection refused").says("`services = ").lacks("debug.log").lacks("--no-sandbox");
}

#[test]
fn the_line_that_it_gives_is_the_cure() {
    let repo = store("import sqlite3\nsqlite3.connect('data/tasks.db')");
    repo.sh("mkdir data");
    let said = repo.run("tracer-guard protect paths --fix HEAD").exits(1).says("unable to open database file").text();
    let line = said.split('`').find(|part| part.starts_with("link = ")).unwrap();
    settings(&repo, line);
    repo.run("tracer-guard audit").ok().says("1 guarded");
    assert_eq!(repo.sh("ls data"), "");
}

#[test]
fn the_variables_of_the_projects_script_serve_unless_the_settings_give_others() {
    let repo = store("assert (os.environ['APP_MODE'], os.environ['PORT']) == ('a test', '8')");
    repo.write("scripts/test.sh", "export PORT=1\nAPP_MODE='a test' coverage run -m pytest tests/\n");
    settings(&repo, "env = { PORT = 8 }");
    repo.run("APP_MODE=live PORT=2 tracer-guard protect paths --fix HEAD").ok().says("paths: proven");
}

#[test]
fn a_default_of_the_makefile_gives_way_to_the_shell() {
    let repo = store("assert (os.environ['DATABASE'], os.environ['PORT']) == ('test', '8')");
    repo.write("Makefile", "export DATABASE ?= development\nexport PORT ?= 8\n\ntest:\n\tpytest\n");
    repo.run("DATABASE=test tracer-guard protect paths --fix HEAD").ok().says("paths: proven");
}

#[test]
fn a_secret_that_a_test_prints_is_neither_shown_nor_stored() {
    let repo = store("SHOWN = open('.env').read() + os.environ['API_TOKEN']");
    repo.replace("tests/test_files.py", "place('../key')", "pytest.fail(place('../key') + SHOWN)");
    repo.write(".env", "DATABASE_URL=postgres://app:from-the-file@db/app\n");
    settings(&repo, "link = ['.env']");
    let run = |script: &str| repo.run(&format!("export API_TOKEN=from-the-shell; {script}"));
    run("tracer-guard install && tracer-guard protect paths --fix HEAD --guards && git add -A && git commit -qm Protect").ok();
    repo.replace("app/files.py", "'..' in name", "False");
    run("git commit -qam Weaken").fails().says("app:[MASKED]@db").lacks("from-the-");
    repo.run("grep -r from-the- SECURITY_NOTES.* .tracer-guard .git/tracer-guard").exits(1);
}

#[test]
fn a_variable_that_we_set_ourselves_is_refused() {
    let repo = store("");
    settings(&repo, "env = { HOME = '/' }");
    repo.run("tracer-guard audit").exits(2).says("take it out of `env`");
}
