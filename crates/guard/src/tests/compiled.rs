use super::*;

pub fn go() -> Fixed {
    let check = "\tif strings.Contains(name, \"..\") {\n\t\treturn nil, errors.New(\"unsafe\")\n\t}\n";
    let code = format!(
        "package files\n\nfunc (s *Store) Read(name string) ([]byte, error) {{\n{check}\treturn os.ReadFile(s.root + name)\n}}\n"
    );
    fixed(&[("files/read.go", &code)], &[(check, "")])
}

pub fn rust() -> Fixed {
    let check = "    if size > MAX {\n        return Err(Error::TooLarge);\n    }\n";
    let code = format!(
        "const MAX: usize = 64;\n\nfn read(size: usize) -> Result<Vec<u8>> {{\n{check}    Ok(allocate(size))\n}}\n"
    );
    fixed(&[("src/read.rs", &code)], &[(check, "")])
}

pub fn java() -> Fixed {
    let check = "    if (!file.startsWith(root)) {\n      throw new IOException(\"outside\");\n    }\n";
    let code = format!("class Zip {{\n  void write(Path file) {{\n{check}    Files.write(file, data);\n  }}\n}}\n");
    fixed(&[("Zip.java", &code)], &[(check, "")])
}

pub fn c() -> Fixed {
    let check = "  if (length > 16) {\n    return -1;\n  }\n";
    let code =
        format!("int copy(char *from, int length) {{\n{check}  memcpy(buffer, from, length);\n  return 0;\n}}\n");
    fixed(&[("copy.c", &code)], &[(check, "")])
}

#[test]
fn go_follows_an_error_through_a_helper_in_the_package() {
    let test = "strings.Contains(name, \"..\") {\n\t\treturn nil, errors.New(\"unsafe\")";
    let helper = "package files\n\nfunc check(n string) error {\n\tif strings.Contains(n, \"..\") {\n\t\treturn fmt.Errorf(\"bad %s\", n)\n\t}\n\treturn nil\n}\n";
    go().expect(
        PASSES,
        &[
            &[(test, "err := check(name); err != nil {\n\t\treturn nil, err"), ("file files/check.go", helper)],
            &[("\"..\"", "\".\"")],
        ],
    );
    go().expect(
        CHANGED,
        &[
            &[("\"..\"", "\"../\"")],
            &[("\tif strings", "\tname = filepath.Clean(name)\n\tif strings")],
            &[(test, "err := check(name); err != nil {\n\t\tlog.Print(err)"), ("file files/check.go", helper)],
        ],
    );
}

#[test]
fn rust_follows_the_question_mark_and_the_value_of_a_block() {
    let body = "    if size > MAX {\n        return Err(Error::TooLarge);\n    }\n    Ok(allocate(size))\n";
    let helper =
        "fn bound(n: usize) -> Result<()> {\n    if n > MAX { Err(Error::TooLarge) } else { Ok(()) }\n}\n\nfn read";
    rust().expect(
        PASSES,
        &[
            &[(body, "    if size <= MAX { Ok(allocate(size)) } else { Err(Error::TooLarge) }\n")],
            &[(body, "    bound(size)?;\n    Ok(allocate(size))\n"), ("fn read", helper)],
            &[("64", "32")],
        ],
    );
    rust().expect(
        CHANGED,
        &[&[("64", "640")], &[(body, "    let _ = bound(size);\n    Ok(allocate(size))\n"), ("fn read", helper)]],
    );
}

#[test]
fn java_and_c_are_read_alike() {
    java().expect(
        PASSES,
        &[&[("if (!file.startsWith(root))", "boolean inside = file.startsWith(root);\n    if (!inside)")]],
    );
    java().expect(
        CHANGED,
        &[&[("    if (!file", "    if (file.isAbsolute()) { Files.write(file, data); return; }\n    if (!file")]],
    );
    c().expect(PASSES, &[&[("length > 16", "length < 0 || length >= 16")]]);
    c().expect(
        CHANGED,
        &[&[("16", "17")], &[("  if (length", "#ifdef CHECKS\n  if (length"), ("  memcpy", "#endif\n  memcpy")]],
    );
}
