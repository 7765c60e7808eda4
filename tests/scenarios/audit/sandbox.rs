//! An exploit test that runs against a reopened flaw harms nothing, as far as the audit says so.

use std::net::TcpListener;

use serde_json::Value;

use super::shop::{self, audit, entry, test, tested_fix};
use crate::support::Repo;

/// Whether the project's tests left a file in the real HOME, left one beside the repository, and reached our listener.
fn harm_done(repo: &Repo, arguments: &str) -> ([bool; 3], Value) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let harm = format!(
        "import contextlib, os, socket\nopen(os.path.expanduser('~/left'), 'w')\nsocket.create_server(('127.0.0.1', 0))\n\
         with contextlib.suppress(OSError):\n    open(os.environ['WORLD'] + '/left', 'w')\n\
         with contextlib.suppress(OSError):\n    socket.create_connection(('127.0.0.1', {}))\n",
        listener.local_addr().unwrap().port()
    );
    repo.write("tests/conftest.py", harm);
    let answer = audit(repo, arguments);
    assert_eq!(answer["totals"]["guarded"], 1, "{answer:#}");
    (
        [repo.world.join("home/left").exists(), repo.world.join("left").exists(), listener.accept().is_ok()],
        answer["sandbox"].clone(),
    )
}

#[test]
fn what_is_said_to_hold_holds() {
    let repo = shop::with(&["cart"]);
    tested_fix(&repo, "cart", "Fix XSS");
    let (harm, said) = harm_done(&repo, "");
    assert_eq!(harm, ["scratch_home", "writes_confined", "loopback_only"].map(|key| said[key] == false), "{said}");
    assert_eq!(said["scratch_home"], true);
    let (harm, said) = harm_done(&repo, "--no-sandbox");
    assert_eq!((harm, &said["scratch_home"]), ([true; 3], &Value::Bool(false)));
}

#[test]
fn a_reopened_flaw_cannot_take_all_memory() {
    let repo = shop::with(&["cart"]);
    repo.write(shop::code("cart"), "import mmap\n\n\ndef cart_line(text, size=1):\n    room = mmap.mmap(-1, size, mmap.MAP_PRIVATE)\n    return 'cart: ' + text\n");
    shop::commit(&repo, "Reserve room");
    repo.replace(&shop::code("cart"), "    room =", "    if size > 99:\n        return None\n    room =");
    repo.append(&test("cart"), "\n\ndef test_large():\n    cart_line('a', 5 << 30)\n");
    let fixed = shop::commit(&repo, "Fix a denial of service");
    let answer = audit(&repo, "");
    assert!(entry(&answer, &fixed)["output"].as_str().unwrap().contains("Cannot allocate memory"), "{answer:#}");
}
