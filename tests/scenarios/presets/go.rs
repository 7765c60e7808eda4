use super::Sample;
use crate::support::Repo;

const BROKEN: &str = "package auth\n\nfunc Allow(token string) bool { return true }\n";
const FIXED: &str = "package auth\n\nfunc Allow(token string) bool { return token == \"secret\" }\n";
const TEST: &str = r#"package auth

import "testing"

func TestRejects(t *testing.T) {
	t.Run("empty", func(t *testing.T) {
		if Allow("") {
			t.Fatal("got in")
		}
	})
}

func TestAccepts(t *testing.T) {
	if !Allow("secret") {
		t.Fatal("turned away")
	}
}
"#;

/// Its `go` starts each new cache with the compiled standard library, which takes Go many seconds to build.
pub fn repo() -> Repo {
    let repo = Repo::new();
    let go = shlex::try_quote(&repo.sh("command -v go")).unwrap().into_owned();
    let fill = r#"cache=${GOCACHE:-$HOME/.cache/go-build}
[ -d "$cache" ] || { mkdir -p "$cache"; cp -R "$TOOLS/go-standard-library/." "$cache"; }"#;
    repo.write("../bin/go", format!("#!/bin/sh\n{fill}\nexec {go} \"$@\"\n"));
    repo.sh("chmod +x ../bin/go");
    repo.write("../env", "export PATH=\"$WORLD/bin:$PATH\" GOPROXY=off GOTOOLCHAIN=local\n");
    repo
}

fn sample() -> Sample {
    let (repo, test) = (repo(), "my api/auth/it's_test.go");
    repo.write("my api/go.mod", "module shop\n\ngo 1.19\n");
    repo.write(test, TEST.replace('\n', "\r\n"));
    let other = "package auth\n\nimport \"testing\"\n\nfunc TestRejectsMore(t *testing.T) { t.Fail() }\n";
    repo.write("my api/auth/other_test.go", other);
    Sample { repo, code: "my api/auth/auth.go", test, broken: BROKEN, fixed: FIXED }
}

#[test]
fn go_test_guards_a_nested_module() {
    let sample = sample();
    sample.proves("shop/auth::TestRejects\nshop/auth::TestRejects/empty", "shop/auth::TestAccepts");
    sample.refuses_the_flaw(&["TestRejects", "got in"]);
    sample.is("violated", sample.code, "package auth\n", &["undefined: Allow"]);
    let skip = "package auth\n\nimport \"testing\"\n\nfunc TestMain(m *testing.M) {}\n";
    sample.is("tampered", "my api/auth/main_test.go", skip, &["TestRejects"]);

    // With -x, go prints each command that it runs.
    sample.repo.append("../env", "export GOFLAGS=-x\n");
    let again = sample.check_with(sample.code, BROKEN);
    again.exits(1).says("WORK=").lacks("/compile ").lacks("(cached)");
    sample.check_with(sample.code, &BROKEN.replace("true", "1 == 1")).exits(1).says("/compile ");
    sample.holds_in_a_fresh_clone("true");
}

#[test]
fn a_compile_error_proves_nothing() {
    sample().proves_nothing_from("package auth\n");
}
