//! The tutorial's project: a shop with two past fixes, of which one has a test.

use std::path::Path;

use tg_base::Context;

use super::stage::Stage;
use super::story::{BOUNDARY_TEST, CHECK, FIXED, TEST, WEBHOOKS};
use crate::error::Result;

const INVOICES: &str = include_str!("../../../templates/demo/invoices.py");
const INVOICE_TEST: &str = include_str!("../../../templates/demo/test_invoices.py");
const FOLDER_CHECK: &str = "    if not path.is_relative_to(FOLDER):\n        raise PermissionError(name)\n";

/// Leaves a bare repository at `target`.
pub fn publish(stage: &Stage, target: &Path) -> Result<()> {
    let first_test = BOUNDARY_TEST.split("\n    def test_unsigned").next().unwrap_or_default();
    let history: [(&str, &[(&str, &str)]); 5] = [
        (
            "Start the shop",
            &[(".gitignore", "__pycache__/\n"), ("payments/__init__.py", ""), ("tests/__init__.py", "")],
        ),
        ("Handle payment events", &[(WEBHOOKS, &FIXED.replace(CHECK, "")), (TEST, first_test)]),
        (
            "Reject unsigned payment events\n\nThis fixes an authentication bypass: anyone could mark an order as paid.",
            &[(WEBHOOKS, FIXED), (TEST, BOUNDARY_TEST)],
        ),
        (
            "Serve invoices",
            &[("payments/invoices.py", &INVOICES.replace(FOLDER_CHECK, "")), ("tests/test_invoices.py", INVOICE_TEST)],
        ),
        (
            "Keep invoices in their folder\n\nThis fixes a path traversal: a name with ../ could read any file.",
            &[("payments/invoices.py", INVOICES)],
        ),
    ];
    stage.prepare(&["git", "init", "--quiet"])?;
    for (message, files) in history {
        for (path, text) in files {
            stage.write(path, text)?;
        }
        stage.prepare(&["git", "add", "."])?;
        stage.prepare(&["git", "commit", "--message", message])?;
    }
    let target = std::path::absolute(target).cannot("find the current folder")?;
    stage.prepare(&["git", "clone", "--quiet", "--bare", "--no-hardlinks", ".", &target.to_string_lossy()])
}
