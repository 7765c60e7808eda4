//! Adds copies of cases to a test file, each with one of its values changed.

use bstr::ByteSlice;
use tg_base::text::has_word;

use super::TestFile;
use crate::language::{Language, Parsed};
use crate::literals::{Literal, Value};
use crate::splice::spliced;

/// In lower case, what a line holds that can fail a case, and one that expects an error.
const ASSERTIONS: [&str; 3] = ["assert", "expect(", ".should"];
const ERRORS: [&str; 4] = ["raises(", "raisesregex(", "throws(", "tothrow"];
const MARK: &str = "_variant";

/// A case that has `new` wherever it had `old`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variant {
    /// Its place among the file's cases.
    pub case: usize,
    pub old: Value,
    pub new: Value,
}

impl Variant {
    /// What the name of the variant with this number ends in.
    pub fn mark(number: usize) -> String {
        format!("{MARK}{number}_")
    }

    /// The number of the variant that a runner reports under this name.
    pub fn number_in(name: &str) -> Option<usize> {
        name.rsplit_once(MARK)?.1.split_once('_')?.0.parse().ok()
    }
}

impl TestFile {
    /// The literals of each case, less its title and the names of its parameters.
    fn literals(&self) -> Vec<Vec<Literal>> {
        let all = Parsed::of(&self.path, &self.source).map(|it| it.literals(&self.source)).unwrap_or_default();
        let of_case = |case: usize| {
            let (bytes, title) = (&self.cases[case].bytes, self.end_of_title(case).unwrap_or_default());
            let parameters = self.source[title..].split_str(")").next().unwrap_or_default().to_str_lossy();
            let names_parameters = |it: &Literal| match &it.value {
                Value::Text(text) => {
                    it.bytes.end < title && text.split(',').all(|name| has_word(&parameters, name.trim()))
                }
                Value::Number(_) => false,
            };
            // A list of ids must stay as long as its table.
            let has_ids = self.source.get(bytes.start..title).is_some_and(|decorators| decorators.contains_str("ids="));
            let own = all.iter().filter(|it| bytes.contains(&it.bytes.start) && !it.bytes.contains(&title));
            let varied = own.filter(|it| !it.is_pattern && !names_parameters(it));
            varied.map(|it| Literal { row: it.row.clone().filter(|_| !has_ids), ..it.clone() }).collect()
        };
        (0..self.cases.len()).map(of_case).collect()
    }

    /// The values that each case spells out and does not only compare with, in source order.
    pub fn values(&self) -> Vec<Vec<Value>> {
        let can_vary = |it: &Literal| !it.is_expected && self.spelled(&it.value, it).is_some();
        self.literals().into_iter().map(|all| all.into_iter().filter(can_vary).map(|it| it.value).collect()).collect()
    }

    pub fn expects_an_error(&self, case: usize) -> bool {
        let text = self.source[self.cases[case].bytes.clone()].to_lowercase();
        ERRORS.iter().any(|word| text.contains_str(word))
    }

    /// Whether all that the case does is to expect an error. Then none of its values is there to be accepted.
    pub fn only_expects_an_error(&self, case: usize) -> bool {
        let text = self.source[self.cases[case].bytes.clone()].to_lowercase();
        let has = |line: &[u8], words: &[&str]| words.iter().any(|word| line.contains_str(word));
        let mut assertions = text.lines().filter(|line| has(line, &ASSERTIONS) || has(line, &ERRORS));
        assertions.next().is_some_and(|line| has(line, &ERRORS))
            && assertions.next().is_none()
            && !has(&text, &["if ", "not."])
    }

    fn spelled(&self, value: &Value, like: &Literal) -> Option<String> {
        self.language.spelled_as(value, like, &self.source)
    }

    /// The byte after the case's name. Where a string is the title, that of its closing quotation mark.
    fn end_of_title(&self, case: usize) -> Option<usize> {
        let (bytes, title) = (&self.cases[case].bytes, self.cases[case].titles.last()?);
        let text = &self.source[bytes.clone()];
        let end = if self.language == Language::JavaScript {
            let start = text.find_byteset("'\"`")?;
            (start + 1..text.len()).find(|at| text[*at] == text[start] && text[at - 1] != b'\\')?
        } else {
            text.find(format!(" {title}("))? + 1 + title.len()
        };
        Some(bytes.start + end)
    }

    /// The file with each variant after its case, [marked](Variant::mark) with its number. Of a decorator's table, a
    /// variant keeps only the row that it changes.
    pub fn with_variants(&self, variants: &[(usize, &Variant)]) -> Vec<u8> {
        let (literals, mut copies) = (self.literals(), Vec::new());
        for (number, Variant { case, old, new }) in variants {
            let Some((own, title)) = literals.get(*case).and_then(|own| Some((own, self.end_of_title(*case)?))) else {
                continue;
            };
            let (bytes, changed) = (&self.cases[*case].bytes, own.iter().filter(|it| it.value == *old));
            let mut edits = vec![(title..title, Variant::mark(*number).into_bytes())];
            edits
                .extend(changed.clone().filter_map(|it| Some((it.bytes.clone(), self.spelled(new, it)?.into_bytes()))));
            if let Some([rows, row]) = changed.clone().next().and_then(|it| it.row.clone()) {
                edits.retain(|(at, _)| !rows.contains(&at.start) || row.contains(&at.start));
                edits.extend([(rows.start..row.start, Vec::new()), (row.end..rows.end, Vec::new())]);
            }
            let lead = self.source[..bytes.start].rsplit_str("\n").next().unwrap_or_default();
            let indent = &lead[..lead.len() - lead.trim_ascii_start().len()];
            let copy = spliced(&self.source[..bytes.end], &edits);
            copies.push((bytes.end..bytes.end, [b"\n", indent, &copy[bytes.start..]].concat()));
        }
        spliced(&self.source, &copies)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_is_only_expected_is_no_input() {
        for (path, source) in [
            (
                "test_a.py",
                "def test_it():\n    assert clean('in') == ['out']\n    self.assertEqual(clean('in'), 'out')",
            ),
            ("a.test.js", "it('a', () => { expect(clean('in')).toEqual({ a: 'out' }); t.equal(clean('in'), 'out') })"),
        ] {
            let values = TestFile::parse(&path.into(), source.as_bytes()).unwrap().values();
            assert_eq!(values, [["in", "in"].map(|it| Value::Text(it.into()))], "{path}");
        }
        let own = b"def test_it():\n    assert not host_equals('a') and 'b' not in hosts";
        assert_eq!(TestFile::parse(&"test_a.py".into(), own).unwrap().values()[0].len(), 2);
    }

    #[test]
    fn a_variant_follows_its_case_under_another_name() {
        for (path, source, added) in [
            (
                "test_a.py",
                "class TestA:\n    @mark.parametrize('x', ['a', '..', 'b'])\n    def test_it(self, x):\n        f(x)",
                "\n    @mark.parametrize('x', [\"/\"])\n    def test_it_variant7_(self, x):\n        f(x)",
            ),
            ("a.test.js", "it('..', () => f('..', '..'))", "\nit('.._variant7_', () => f(\"/\", \"/\"))"),
            (
                "a_test.go",
                "package a\nfunc TestIt(t *testing.T) { f(\"..\") }",
                "\nfunc TestIt_variant7_(t *testing.T) { f(\"/\") }",
            ),
            ("tests/a.rs", "#[test]\nfn it() { f(\"..\") }", "\n#[test]\nfn it_variant7_() { f(\"/\") }"),
        ] {
            let file = TestFile::parse(&path.into(), source.as_bytes()).unwrap();
            let variant = Variant { case: 0, old: Value::Text("..".into()), new: Value::Text("/".into()) };
            assert!(file.values()[0].contains(&variant.old) && !file.values()[0].contains(&Value::Text("x".into())));
            assert_eq!(file.with_variants(&[(7, &variant)]).to_str_lossy(), format!("{source}{added}"));
        }
    }
}
