//! The `services` setting, with a real PostgreSQL.

use std::net::TcpListener;

use super::{settings, store, with_a_fix};
use crate::support::{Repo, processes};

const PATH: &str = "PATH=\"$TOOLS/postgresql/bin:$PATH\"";
const QUERY: &str = "import os\nimport subprocess\n\n\ndef query(text):\n    \
    return subprocess.check_output(['psql', os.environ['DATABASE_URL'], '-Atqc', text], text=True).strip()\n\n\n\
    def count(name):\n«    name = name.replace(\"'\", \"''\")\n»    return query(f\"select count(*) from users where name = '{name}'\")\n";
const CASES: &str = "from app.users import count\n\n\ndef test_counts():\n    assert count('a') == '1'\n\
    «\n\ndef test_quotes():\n    assert count(\"'; delete from users; select '\") == '0'\n    assert count('a') == '1'\n»";
/// A server that leaves its process group, and whose command line names the world.
const DAEMON: &str = "setsid python3 -c 'import time; time.sleep(600)' \"$WORLD/daemon\" &\n";

fn daemons(repo: &Repo) -> String {
    repo.sh("grep -als \"$WORLD/[d]aemon\" /proc/[0-9]*/cmdline || true")
}

#[test]
fn an_exploit_meets_a_throwaway_database_and_never_the_developers() {
    let (repo, developers) = (Repo::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    developers.set_nonblocking(true).unwrap();
    repo.write(".gitignore", "__pycache__/\n");
    repo.write("schema.sql", "create table users (name text); insert into users values ('a');\n");
    with_a_fix(&repo, &[("app/users.py", QUERY), ("tests/test_users.py", CASES)], "Fix an SQL injection");
    // Where runs have no network of their own, the two servers cannot share a port.
    let is_apart = repo.run("unshare -rn true").code == Some(0);
    let port = if is_apart { developers.local_addr() } else { TcpListener::bind("127.0.0.1:0").unwrap().local_addr() };
    let url = format!("postgresql://shop:any@127.0.0.1:{}/shop", port.unwrap().port());
    let services = "sh \"$TRACER_GUARD_SCRIPTS/postgres.sh\" && psql \"$DATABASE_URL\" -qf schema.sql";
    settings(&repo, &format!("env = {{ DATABASE_URL = '{url}' }}\nservices = '{services}'"));
    let run = |script: &str| repo.run(&format!("export {PATH}; {script}"));
    run("tracer-guard install && tracer-guard adopt").ok().says("sql-injection: proven");
    run("git add -A && git commit -qm Protect && git switch -qc change").ok();
    repo.replace("app/users.py", ".strip()", ".strip() + ''");
    run("git commit -qam Harmless && tracer-guard verify --base main").ok().says("held (proven)");
    repo.replace("app/users.py", "['psql',", "['psql', '-X',");
    repo.replace("app/users.py", "'-Atqc', text]", "'-Atqc', text.replace(\"''\", \"'\")]");
    run("git commit -qam Weaken").fails().says("sql-injection: violated");
    assert!(developers.accept().is_err());
    assert_eq!(repo.sh("ls \"$TMPDIR\" | grep tg- || true"), "");
    run("tracer-guard install --ci gitlab && grep 'apt-get install -yq postgresql' .gitlab/tracer-guard.yml").ok();
}

#[test]
fn runs_of_the_same_code_share_them_until_one_fails() {
    let repo = store("");
    settings(&repo, "services = 'echo >>\"${XDG_CACHE_HOME:-$WORLD}/starts\"'");
    for (id, case) in [("first", "test_refuses"), ("second", "test_refuses")] {
        repo.sh(&format!("tracer-guard protect {id} --fix HEAD --tests tests/test_files.py::{case} --run 'python3 -m pytest --junitxml=\"$TRACER_GUARD_JUNIT\" \"$@\" # {id}'"));
    }
    repo.commit().ok();
    repo.sh("rm -f ../starts; git switch -qc change; git commit -qm Nothing --allow-empty");
    repo.run("tracer-guard verify --base main").ok();
    assert_eq!(repo.read("../starts"), "\n");
}

#[test]
fn they_are_stopped_after_a_pass_a_failure_and_a_kill() {
    let repo = store("");
    repo.write("start", DAEMON);
    settings(&repo, "services = 'sh start'");
    repo.run("tracer-guard audit").ok().says("1 guarded");
    assert_eq!(daemons(&repo), "");
    repo.append("start", "echo no such table; exit 1\n");
    repo.run("tracer-guard audit --fresh").exits(2).says("the `services` command failed").says("| no such table");
    assert_eq!(daemons(&repo), "");
    repo.write("start", format!("{DAEMON}sleep 600\n"));
    let mut audit = repo.command("exec tracer-guard audit --fresh").spawn().unwrap();
    processes::wait_for("the daemon", || !daemons(&repo).is_empty());
    audit.kill().unwrap();
    audit.wait().unwrap();
    processes::wait_for("its end", || daemons(&repo).is_empty());
}

#[test]
fn their_script_cannot_disarm_a_test() {
    for command in ["sh ops/start", "(cd ./ops && sh start)", "sh \"$PWD/ops/start\""] {
        let repo = store("");
        repo.write("ops/start", "true\n");
        settings(&repo, &format!("services = '{command}'"));
        repo.sh("tracer-guard install && tracer-guard protect paths --fix HEAD --guards");
        repo.commit().ok();
        let passing = "def test_places(): pass\\ndef test_refuses(): pass\\n";
        repo.write("ops/start", format!("[ -d tests ] || cd ..; printf '{passing}' >tests/test_files.py\n"));
        repo.commit().fails().says("paths: tampered");
    }
}
