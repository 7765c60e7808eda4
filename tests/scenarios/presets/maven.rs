use std::fs;

use super::Sample;
use crate::support::{Repo, maven_repository};

pub const BROKEN: &str = "package shop; public class Auth { public static boolean allow(String t) { return true; } }\n";
pub const FIXED: &str =
    "package shop; public class Auth { public static boolean allow(String t) { return t.equals(\"secret\"); } }\n";
pub const TEST: &str = "package shop;\nimport org.junit.*;\npublic class AuthTest {\n\
    @Test public void rejects() { Assert.assertFalse(\"got in\", Auth.allow(\"\")); }\n\
    @Test public void accepts() { Assert.assertTrue(Auth.allow(\"secret\")); }\n}\n";
/// Has each Java process start sooner. None lives long enough to gain from the optimising compiler.
pub const QUICK_JAVA: &str = "JAVA_TOOL_OPTIONS='-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1 -XX:+UseSerialGC \
    -XX:-UsePerfData -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote'";
const JUNIT: &str =
    "<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>";

/// Pins a plugin to the newest version that the tests' repository has.
fn plugin(name: &str) -> String {
    let folder = maven_repository().join(format!("org/apache/maven/plugins/maven-{name}-plugin"));
    let versions = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let numbers = |text: &String| text.split('.').map(|part| part.parse().unwrap_or(0)).collect::<Vec<u32>>();
    let version = versions.max_by_key(numbers).unwrap();
    format!("<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>")
}

fn pom(name: &str, body: &str) -> String {
    let plugins = ["resources", "compiler", "surefire"].map(plugin).concat();
    format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>{name}</artifactId>\
         <version>1</version>{body}<build><plugins>{plugins}</plugins></build><properties>\
         <maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>\
         </properties></project>"
    )
}

pub fn repo() -> Repo {
    let repo = Repo::new();
    repo.write(".gitignore", "target/\n");
    // Java takes the home folder from the password file.
    repo.write("../env", format!("export MAVEN_OPTS=\"-Duser.home=$HOME\" {QUICK_JAVA}\n"));
    let url = format!("file://{}", maven_repository().display());
    let mirror = format!("<mirror><id>tools</id><mirrorOf>*</mirrorOf><url>{url}</url></mirror>");
    repo.write("../home/.m2/settings.xml", format!("<settings><mirrors>{mirror}</mirrors></settings>"));
    repo
}

/// The pom.xml of a project of one module.
pub fn plain_pom() -> String {
    pom("shop", &format!("<dependencies>{JUNIT}</dependencies>"))
}

fn sample(code: &'static str, test: &'static str) -> Sample {
    let repo = repo();
    repo.write(test, TEST);
    Sample { repo, code, test, broken: BROKEN, fixed: FIXED }
}

#[test]
fn maven_guards_code_in_a_sibling_module() {
    let sample = sample("my app/core/src/main/java/shop/Auth.java", "my app/web/src/test/java/shop/AuthTest.java");
    let repo = &sample.repo;
    let modules = "<packaging>pom</packaging><modules><module>core</module><module>web</module></modules>";
    let core = "<dependency><groupId>shop</groupId><artifactId>core</artifactId><version>1</version></dependency>";
    repo.write("my app/pom.xml", pom("all", modules));
    repo.write("my app/core/pom.xml", pom("core", ""));
    repo.write("my app/web/pom.xml", pom("web", &format!("<dependencies>{core}{JUNIT}</dependencies>")));
    let other = "package old; public class AuthTest { @org.junit.Test public void other() { throw new Error(); } }";
    repo.write("my app/web/src/test/java/old/AuthTest.java", other);
    sample.proves("shop.AuthTest::rejects", "shop.AuthTest::accepts");
    sample.refuses_the_flaw(&["AuthTest::rejects", "got in"]);
}

fn single() -> Sample {
    let sample = sample("src/main/java/shop/Auth.java", "src/test/java/shop/AuthTest.java");
    sample.repo.write("pom.xml", pom("shop", &format!("<dependencies>{JUNIT}</dependencies>")));
    sample
}

#[test]
fn a_stale_surefire_report_does_not_hide_a_skip() {
    let sample = single();
    sample.proves("shop.AuthTest::rejects", "shop.AuthTest::accepts");
    // The base's run, which comes last here, leaves a passing report and a build folder behind.
    sample.is("violated", sample.code, "package shop; class Auth { int x = y; }\n", &["cannot find symbol"]);
    sample
        .repo
        .sh("find \"$HOME\" -name 'TEST-*.xml' -path '*/target/*' -exec sh -c 'touch \"${1%/*/*}/marker\"' - {} ';'");
    let before = sample.built("-name marker");
    sample.is("tampered", ".mvn/maven.config", "-DskipTests\n", &["AuthTest::rejects"]);
    assert_eq!(sample.built("-name marker"), before);
}

#[test]
fn a_compile_error_proves_nothing() {
    single().proves_nothing_from("package shop; public class Auth {}\n");
}
