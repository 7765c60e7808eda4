use std::path::Path;

use super::Sample;
use crate::support::Repo;

const BROKEN: &str = "pub fn allow(_token: &str) -> bool { true }\n";
const FIXED: &str = "pub fn allow(token: &str) -> bool { token == \"secret\" }\n";
/// What the child prints lands inside the line with the result.
const CASES: &str = "#[test]\nfn rejects() { assert!(!allow(\"\"), \"got in\"); }\n#[test]\nfn accepts() {\n\
    std::process::Command::new(\"printf\").arg(\"noise\").status().unwrap();\nassert!(allow(\"secret\"));\n}\n";
const FAILING: &str = "#[test]\nfn other() { panic!(); }\n";
const MANIFEST: &str = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n\
    [dependencies]\nbase = { path = '../base' }\n";

pub fn repo() -> Repo {
    let repo = Repo::new();
    repo.write(".gitignore", "/target\nCargo.lock\n");
    // rustup finds no toolchain in the sealed HOME, so the one that built this test is named.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let shared = "CARGO_TARGET_DIR=\"$WORLD/shared\" CARGO_BUILD_BUILD_DIR=\"$WORLD/shared\"";
    repo.write("../env", format!("export PATH=\"{toolchain}:$PATH\" RUST_TEST_THREADS=1 {shared}\n"));
    repo
}

pub(super) fn sample(test: &'static str) -> Sample {
    let repo = repo();
    repo.write("Cargo.toml", "[workspace]\nmembers = ['my shop', 'base']\nresolver = '2'\n");
    repo.write("base/Cargo.toml", "[package]\nname = 'base'\nversion = '0.1.0'\nedition = '2021'\n");
    repo.write("base/src/lib.rs", "");
    repo.write("my shop/Cargo.toml", MANIFEST);
    repo.write("my shop/src/lib.rs", "pub mod auth;\n");
    repo.write("my shop/tests/other.rs", FAILING);
    repo.write(test, format!("use shop::auth::allow;\n{CASES}"));
    Sample { repo, code: "my shop/src/auth.rs", test, broken: BROKEN, fixed: FIXED }
}

#[test]
fn cargo_test_guards_a_workspace_member() {
    let sample = sample("my shop/tests/auth.rs");
    sample.proves("rejects", "accepts");
    sample.keeps_warm("-name 'libbase-*.rlib'");
    sample.refuses_the_flaw(&["rejects", "got in"]);
    sample.is("violated", sample.code, "", &["unresolved import"]);
    let skip = "[target.'cfg(all())']\nrunner = 'true'\n";
    sample.is("tampered", ".cargo/config.toml", skip, &["rejects"]);
    assert!(!sample.repo.world.join("shared").exists());
    sample.holds_in_a_fresh_clone("true");
}

#[test]
fn only_the_named_module_of_a_test_binary_runs() {
    let sample = sample("my shop/tests/all/auth.rs");
    sample.repo.write("my shop/tests/all/main.rs", format!("mod auth;\nmod oauth {{\n{FAILING}}}\n"));
    sample.proves("auth::rejects", "auth::accepts");
}

#[test]
fn a_declared_test_binary_gets_its_name_and_features() {
    let sample = sample("my shop/checks/auth.rs");
    let declared =
        "[features]\nslow = []\n[[test]]\nname = 'gate'\npath = 'checks/auth.rs'\nrequired-features = ['slow']\n";
    sample.repo.append("my shop/Cargo.toml", declared);
    sample.proves("rejects", "accepts");
}

#[test]
fn unit_tests_in_a_file_of_their_own_run_alone() {
    let sample = sample("my shop/src/tests.rs");
    sample.repo.replace(sample.test, "shop::", "crate::");
    sample
        .repo
        .append("my shop/src/lib.rs", &format!("#[cfg(test)]\nmod tests;\nmod b {{ mod tests {{\n{FAILING}}} }}\n"));
    sample.proves("tests::rejects", "tests::accepts");
    sample.is("tampered", "my shop/src/lib.rs", "pub mod auth;\n", &["tests::rejects"]);
}

#[test]
fn unit_tests_beside_code_are_refused_with_a_cure() {
    sample("my shop/src/lib.rs").try_protect().exits(2).says("holds code as well as tests").says("tests/NAME.rs");
}

#[test]
fn a_compile_error_proves_nothing() {
    sample("my shop/tests/auth.rs").proves_nothing_from("");
}
