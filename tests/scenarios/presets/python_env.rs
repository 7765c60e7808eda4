//! Environments that lie outside the project and are not activated. Each has the work tree installed as editable.

use super::Sample;
use super::python::{WITNESSES, pyproject, sample};

/// The code is where no preset would look for it, and loads only in the environment.
fn project() -> Sample {
    let sample = sample("my app/lib/shop/auth.py", "my app/tests/test_auth.py");
    sample.repo.write("my app/lib/shop/__init__.py", "import only_in_the_environment\n");
    sample
}

/// `find` prints the environment's folder.
#[track_caller]
fn guards(sample: &Sample, find: &str) {
    sample.repo.sh(&format!(
        "cd 'my app'; site=$(echo \"$({find})\"/lib/python3.*/site-packages)
         echo \"$TOOLS\"/pytest/lib/*/site-packages >\"$site/tools.pth\"
         touch \"$site/only_in_the_environment.py\"
         grep -q 'my app/lib' \"$site\"/*.pth"
    ));
    sample.proves(WITNESSES, "tests.test_auth::test_accepts");
    // Only the staged copy has the flaw.
    sample.repo.sh("tracer-guard install");
    sample.repo.write(sample.code, sample.broken);
    sample.repo.sh("git add -A");
    sample.repo.write(sample.code, sample.fixed);
    sample.repo.run("[ ! -f ../env ] || . ../env; git commit -m flaw").exits(1).says("got in");
}

#[test]
fn poetry_is_asked_for_its_environment() {
    let sample = project();
    let manifest = "[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.9'\n\
        [tool.poetry]\npackages = [{ include = 'shop', from = 'lib' }]\n";
    sample.repo.write("my app/pyproject.toml", manifest);
    sample.repo.sh("cd 'my app' && poetry install -q && test ! -e .venv");
    guards(&sample, "poetry env info --path");
}

#[test]
fn uv_names_its_environment_in_a_variable() {
    let sample = project();
    sample.repo.write("my app/pyproject.toml", pyproject("shop") + "[tool.uv.build-backend]\nmodule-root = 'lib'\n");
    sample.repo.write("../env", "export UV_PROJECT_ENVIRONMENT=\"$WORLD/outside\"\n");
    sample.repo.sh(". ../env; cd 'my app' && uv sync -q --offline --python \"$TOOLS/venv/bin/python\"");
    guards(&sample, "echo \"$WORLD/outside\"");
}

#[test]
fn a_conda_environment_is_found_by_its_name() {
    let sample = project();
    sample.repo.write("my app/requirements.txt", "");
    sample.repo.write("environment.yml", "name: shop # ours\ndependencies: []\n");
    // With no network it is created empty, and gets the machine's Python.
    sample.repo.sh("micromamba create -qy --offline -r \"$WORLD/mamba\" -n shop
         python3 -m venv --without-pip \"$WORLD/mamba/envs/shop\"
         echo \"$(pwd -P)/my app/lib\" >\"$(echo \"$WORLD\"/mamba/envs/shop/lib/*/site-packages)/shop.pth\"");
    guards(&sample, "echo \"$WORLD/mamba/envs/shop\"");
}
