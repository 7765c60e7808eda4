//! Maven, with Surefire.

use tg_base::text::quote;
use tg_policy::RepoPath;

use super::jvm::{CLASS, collect};
use super::{Project, above, enter, map_arguments, relative, then};
use crate::error::Result;

pub fn command(project: &Project<'_>, tests: &[&RepoPath]) -> Result<String> {
    let module = project.home(tests, "pom.xml")?;
    let root = reactor(project, &module)?;
    // Sibling modules are built from the snapshot, not taken from ~/.m2. They hold none of the tests.
    let selection = if root == module {
        String::new()
    } else {
        format!(" -pl {} -am", quote(&format!("./{}", root.route_to(&module))))
    };
    let reports = quote(&relative(&root, &module.join(b"target/surefire-reports")));
    let run = format!(
        "{}{}rm -rf {reports}; said=$(IFS=,; {} -B -q test{selection} -Dtest=\"$*\" -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false 2>&1)",
        map_arguments(CLASS),
        enter(&root),
        if project.has(&root, "mvnw")? { "sh ./mvnw" } else { "mvn" },
    );
    // After "[Help 1]" come ten lines of general advice, which would push the error out of view.
    let show = format!("printf '%s\\n' \"$said\" | sed '/\\[Help 1]/q'; {}", collect(&reports));
    Ok(then(&run, &show))
}

/// The outermost folder whose pom.xml leads to `module` through `<module>` entries.
fn reactor(project: &Project<'_>, module: &RepoPath) -> Result<RepoPath> {
    let mut root = module.clone();
    for dir in above(module) {
        let (pom, ways) = (project.read(&dir.join(b"pom.xml"))?, [dir.route_to(&root), dir.route_to(module)]);
        let mut listed = pom.split("<module>").skip(1).filter_map(|rest| rest.split('<').next());
        if listed.any(|name| {
            let name = name.trim().trim_start_matches("./").trim_end_matches("pom.xml").trim_end_matches('/');
            ways.iter().any(|way| way == name)
        }) {
            root = dir;
        }
    }
    Ok(root)
}
