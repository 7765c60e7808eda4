pub struct Sample {
    pub path: &'static str,
    pub keep: &'static str,
    pub text: &'static str,
}

pub const ALL: &[Sample] = &[PYTEST, UNITTEST, JAVASCRIPT, TYPESCRIPT, TAPE, GO, JAVA, RUST, INTEGRATION];

pub const PYTEST: Sample = Sample {
    path: "tests/test_auth.py",
    keep: "test_deny",
    text: r#"
# coding: utf-8
-"""About."""
from __future__ import annotations
-import json
-from app import (  # all
-    allow, deny as no,
-    parse,
-)
+from app import (deny as no)
import plugin
pytestmark = [slow]
-LIMIT = 3
@fixture(name="user")
def make_user(db): return db
@fixture
def db(): pass
-@fixture
-def other(): pass
@fixture(autouse=True)
def clean(): pass
@fixture
def quiet(): pass
-def helper(): return parse(LIMIT)
@mark.usefixtures("quiet")
def test_deny(user):
    # Stays.
    assert no(user, json=1).helper
-    # Goes.
-def test_allow(other): assert allow(helper(), json)
"#,
};

pub const UNITTEST: Sample = Sample {
    path: "tests/test_net.py",
    keep: "test_deny",
    text: r"
import unittest
class Base(Foreign):
    urls = 'a'
    def setUp(self): self.connect()
    def connect(self): pass
    def get_app(self): pass
-    def close(self): pass
class Checks:
    def test_deny(self): pass
-    def test_allow(self): self.close()
class TestTcp(Checks, Base):
    port = 1
-class TestOther(unittest.TestCase):
-    def test_other(self): pass
if UNIX:
    class TestUnix(Checks, unittest.TestCase):
+        pass
-        def test_path(self): pass
-    class TestMore(TestOther):
-        def test_other(self): pass
",
};

pub const JAVASCRIPT: Sample = Sample {
    path: "t/auth.js",
    keep: "refuses root",
    text: r"
'use strict'
-var auth = require('..')
-  , fs = require('fs');
+var auth = require('..');
require('./env')
-const app = make()
-app.use(fs)
describe('auth', function () {
  beforeEach(reset)
  describe('deny', () => {
-    it('works', () => app)
    ;['root'].forEach(function (name) {
      it('refuses ' + name, () => { auth(name).app })
    })
  })
-  describe('allow', () => {
-    before(() => {})
-    ;(ci ? it.skip : it)('works', () => {})
-  })
-  it.each([[1, 2]])('adds %i to $b', () => {})
-  describe('shared', () => {
-    behaves()
-  })
})
function reset() { /a/.test('a') }
-function behaves() {
-  it('is shared', () => {})
-}
",
};

pub const TYPESCRIPT: Sample = Sample {
    path: "a.test.ts",
    keep: "denies",
    text: r"
/** @vitest-environment jsdom */
-import auth, { allow, deny as no, type User } from './auth';
+import auth, { deny as no, type User } from './auth';
-import * as fs from 'fs';
-const { join, sep } = require('path');
+const { sep } = require('path');
vi.mock('./clock');
type Users = User[];
-interface Other {}
test('denies', async () => { no([] as Users, sep); });
-test.skip(`allows`, () => { allow(fs as Other, auth, join); });
",
};

pub const TAPE: Sample = Sample {
    path: "test/parse.js",
    keep: "deep",
    text: r"
test('parse', function (t) {
-  t.equal(parse(''), null, 'is empty');
  t.test('deep', function (st) { check(st); });
-  t.test('flat', function (st) { st.end(); });
  t.end();
});
-test('planned', function (t) {
-  t.plan(1);
-  t.test('counted', function (st) { st.end(); });
-});
function check(t) { t.test('helped', function (st) { st.end(); }); }
",
};

pub const GO: Sample = Sample {
    path: "a/a_test.go",
    keep: "TestDeny",
    text: r#"
//go:build unix

-// Package a is tested.
package a
import (
	_ "embed"
-	"net/url"
	"testing"
	"example.com/go-yaml/v3"
-	"example.com/odd"
)
//go:embed a.txt
var text string
type fake struct{}
func (f *fake) Read() { yaml.Load(text) }
-type other struct{}
-func (other) Read() {}
func init() {}
-func shared() {}
func TestDeny(t *testing.T) {
	url := fake{}
	url.Read()
}
-func TestAllow(t *testing.T) { url := url.Parse(other{}, strange.X) }
"#,
};

pub const JAVA: Sample = Sample {
    path: "a/AuthTest.java",
    keep: "denies",
    text: r#"
package a;
-import java.util.List;
import static a.Checks.*;
import a.User;
class AuthTest {
  @Mock Clock clock;
-  private List<User> all;
  @BeforeEach void reset() {}
-  @Test void allows() { all.clear(); }
-  public void testOld() {}
  @Nested class Inner {
    @ParameterizedTest @MethodSource("users")
    void denies(String name) {}
    static User[] users() { return null; }
  }
}
"#,
};

pub const RUST: Sample = Sample {
    path: "src/auth.rs",
    keep: "denies",
    text: r#"
-pub fn allow() {}
#[cfg(test)]
mod tests {
-    use std::io::{Cursor, Write, sink};
+    use std::io::{Write, sink};
    use super::*;
    const NAME: &str = "a";
-    struct Other;
-    impl Other {}
-    macro_rules! case { ($name:ident) => { #[test] fn $name() {} }; }
-    case!(made);
    #[test]
    #[should_panic]
    fn denies() { write!(sink(), "{NAME}"); }
-    #[tokio::test]
-    async fn allows() { Cursor::new(Other); }
}
"#,
};

pub const INTEGRATION: Sample = Sample {
    path: "tests/auth.rs",
    keep: "denies",
    text: r"
#![cfg(unix)]
-mod common;
use app::Check;
use std::{string::{String, ToString}};
struct Fake;
impl Check for Fake {}
-fn other() -> String {}
#[test]
fn denies() { Fake.check(); }
-#[test]
-fn allows() { other(); }
",
};
