use super::Sample;
use super::maven::{BROKEN, FIXED, QUICK_JAVA, TEST};
use crate::support::{Repo, maven_repository};

#[test]
fn gradle_guards_code_in_a_sibling_project() {
    let (code, test) = ("my app/core/src/main/java/shop/Auth.java", "my app/web/src/test/java/shop/AuthTest.java");
    let sample = Sample { repo: Repo::new(), code, test, broken: BROKEN, fixed: FIXED };
    let repo = &sample.repo;
    let repository = maven_repository().display().to_string();
    repo.write(".gitignore", "build/\n.gradle/\n");
    repo.write("my app/settings.gradle", "include 'core', 'web'\n");
    repo.write("my app/gradle.properties", "org.gradle.caching=true\n");
    repo.write(
        "my app/build.gradle",
        format!(
            "subprojects {{ apply plugin: 'java'; repositories {{ maven {{ url = file('{repository}') }} }} }}\n\
             project(':web') {{ dependencies {{ implementation project(':core'); testImplementation 'junit:junit:4.13.2' }} }}\n"
        ),
    );
    repo.write(test, TEST);
    let other = "package old; public class AuthTest { @org.junit.Test public void other() { throw new Error(); } }";
    repo.write("my app/web/src/test/java/old/AuthTest.java", other);
    // An empty home would have Gradle generate its own libraries.
    repo.write("../env", format!("export GRADLE_USER_HOME=\"$TOOLS/gradle-home\" {QUICK_JAVA}\n"));
    sample.proves("shop.AuthTest::rejects", "shop.AuthTest::accepts");
    sample.refuses_the_flaw(&["AuthTest::rejects", "java.lang.AssertionError: got in"]);
}
