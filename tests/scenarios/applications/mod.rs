//! Projects as they are: with a database, ignored files, tests of many shapes, and commits that do several things.

mod lacks;
mod merging;
mod one_flaw;
mod services;
mod shapes;
mod words;

use crate::support::Repo;

/// Commits each file twice. What stands between `«` and `»` comes with the second commit, whose id is returned.
fn with_a_fix(repo: &Repo, files: &[(&str, &str)], message: &str) -> String {
    for (path, text) in files {
        repo.write(path, text.split(['«', '»']).step_by(2).collect::<String>());
    }
    crate::audit::shop::commit(repo, "Start");
    for (path, text) in files {
        repo.write(path, text.replace(['«', '»'], ""));
    }
    crate::audit::shop::commit(repo, message)
}

fn settings(repo: &Repo, lines: &str) {
    repo.write("SECURITY_NOTES.md", format!("```toml\n[settings]\n{lines}\n```\n"));
}

const CODE: (&str, &str) = (
    "app/files.py",
    "def place(name):\n«    if '..' in name:\n        raise ValueError(name)\n»    return 'store/' + name\n",
);

/// The cases of [`CODE`], after some lines of set-up.
fn cases(set_up: &str) -> String {
    format!(
        "import os\n\nimport pytest\n\nfrom app.files import place\n\n{set_up}\n\n\ndef test_places():\n    assert place('a') == 'store/a'\n\
         «\n\ndef test_refuses():\n    with pytest.raises(ValueError):\n        place('../key')\n»"
    )
}

fn store(set_up: &str) -> Repo {
    let repo = Repo::new();
    repo.write(".gitignore", "__pycache__/\n.env\n/data\n*.log\n");
    with_a_fix(&repo, &[CODE, ("tests/test_files.py", &cases(set_up))], "Fix a path traversal in the store");
    repo
}
