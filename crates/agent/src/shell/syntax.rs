//! Turns shell text into simple commands, following `cd` and plain variables.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tg_base::env;
use tg_git::Repo;
use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use super::wrappers::{self, Unwrapped};
use super::{Command, UNKNOWN, Word};

/// A longer script, or a deeper one, is not looked into.
const MAX_SCRIPT_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 200;
const MAX_WORD_BYTES: usize = 1 << 16;
const MAX_SCRIPTS: usize = 256;
/// A short script can expand to any size. Reading ends after this much, and what was read so far is judged.
const MAX_EXPANDED_BYTES: usize = 32 << 20;
/// What a node, a word or a variable counts as, besides its text.
const ITEM_BYTES: usize = 100;
const MAX_PARSE_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
struct Scope {
    cwd: PathBuf,
    /// The folders that were left, for `cd -` and `popd`.
    previous: Option<PathBuf>,
    pushed: Vec<PathBuf>,
    /// The patterns that the enclosing loops run over. A word that holds one stands for its matches.
    patterns: Vec<String>,
    variables: BTreeMap<String, String>,
}

impl Scope {
    fn bytes(&self) -> usize {
        let folders = self.pushed.iter().chain(&self.previous).chain([&self.cwd]).map(|dir| dir.as_os_str().len());
        let variables = self.variables.iter().map(|(name, value)| name.len() + value.len());
        folders.chain(variables).chain(self.patterns.iter().map(String::len)).map(|bytes| bytes + ITEM_BYTES).sum()
    }

    /// Moves to the folder that a command changes to, if any.
    fn follow(&mut self, command: &Command) {
        let operand = command.arguments().iter().find(|word| word.text == "-" || !word.text.starts_with('-'));
        let target = match (command.program(), operand) {
            ("cd", Some(word)) if word.text == "-" => self.previous.take(),
            ("cd" | "pushd", _) => operand.map(|word| command.cwd.join(&word.text)),
            ("popd", _) => self.pushed.pop(),
            _ => return,
        };
        self.pushed.extend((command.program() == "pushd").then(|| self.cwd.clone()));
        let target = target.unwrap_or_else(|| format!("/{UNKNOWN}").into());
        self.previous = Some(std::mem::replace(&mut self.cwd, target));
    }
}

struct Reader<'a> {
    repo: &'a Repo,
    scope: Scope,
    commands: Vec<Command>,
    depth: usize,
    scripts: usize,
    expanded: Cell<usize>,
    started: Instant,
}

/// A statement with a syntax error is unknown, and left out.
pub fn parse(script: &str, cwd: &Path, repo: &Repo) -> Vec<Command> {
    let scope = Scope { cwd: cwd.to_owned(), ..Scope::default() };
    let mut reader = Reader {
        repo,
        scope,
        commands: Vec::new(),
        depth: 0,
        scripts: 0,
        expanded: Cell::new(0),
        started: Instant::now(),
    };
    reader.script(script);
    reader.commands
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

fn field<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

impl Reader<'_> {
    /// `false` once the script has expanded past the limit.
    fn affords(&self, bytes: usize) -> bool {
        self.expanded.set(self.expanded.get().saturating_add(bytes).saturating_add(ITEM_BYTES));
        self.expanded.get() <= MAX_EXPANDED_BYTES
    }

    fn script(&mut self, source: &str) {
        let mut parser = Parser::new();
        self.scripts += 1;
        if source.len() > MAX_SCRIPT_BYTES
            || self.scripts > MAX_SCRIPTS
            || parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_err()
        {
            return;
        }
        // The grammar's scanner looks a character after `{` up in a table of bytes, and can crash past its end.
        let ascii: Vec<u8> = source.bytes().map(|byte| if byte.is_ascii() { byte } else { b'_' }).collect();
        let started = self.started;
        let mut in_time = |_: &ParseState| {
            if started.elapsed() < MAX_PARSE_TIME { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let options = Some(ParseOptions::new().progress_callback(&mut in_time));
        if let Some(tree) = parser.parse_with_options(&mut |at, _| ascii.get(at..).unwrap_or_default(), None, options) {
            self.visit(tree.root_node(), source);
        }
    }

    fn visit(&mut self, node: Node<'_>, source: &str) {
        if self.depth >= MAX_DEPTH || node.is_error() || !self.affords(0) {
            return;
        }
        self.depth += 1;
        match node.kind() {
            "command" if !node.has_error() => self.command(node, &[], source),
            "command" => {}
            "redirected_statement" => self.redirected(node, source),
            "variable_assignment" => {
                self.descend(node, source);
                let (name, value) = self.assignment(node, source);
                self.scope.variables.insert(name, value);
            }
            "for_statement" => self.each(node, source),
            "subshell" | "command_substitution" | "process_substitution" => {
                self.apart(|reader| reader.descend(node, source));
            }
            _ => self.descend(node, source),
        }
        self.depth -= 1;
    }

    fn descend(&mut self, node: Node<'_>, source: &str) {
        for child in children(node) {
            self.visit(child, source);
        }
    }

    /// What happens in another shell moves neither our folder nor our variables.
    fn apart(&mut self, read: impl FnOnce(&mut Self)) {
        if self.affords(0) && self.affords(self.scope.bytes()) {
            let outer = self.scope.clone();
            read(self);
            self.scope = outer;
        }
    }

    /// A loop's body is read once for each of its words.
    fn each(&mut self, node: Node<'_>, source: &str) {
        let name = node.child_by_field_name("variable").map_or("", |name| &source[name.byte_range()]);
        let values = field(node, "value");
        let words: Vec<Word> = values.iter().map(|value| self.word(*value, source)).collect();
        for value in values {
            self.visit(value, source);
        }
        let outer = self.scope.patterns.len();
        self.scope.patterns.extend(words.iter().filter(|word| word.is_pattern).map(|word| word.text.clone()));
        for (round, word) in words.into_iter().map(|word| word.text).chain([UNKNOWN.to_string()]).enumerate() {
            self.scripts += usize::from(round > 0);
            self.scope.variables.insert(name.to_owned(), word);
            if let Some(body) = node.child_by_field_name("body").filter(|_| round == 0 || self.scripts < MAX_SCRIPTS) {
                self.visit(body, source);
            }
        }
        self.scope.patterns.truncate(outer);
    }

    /// The grammar hangs a redirect on a whole list or pipeline; it belongs to the last command.
    fn redirected(&mut self, node: Node<'_>, source: &str) {
        let body = node.child_by_field_name("body");
        let redirects: Vec<Node<'_>> = children(node).into_iter().filter(|child| Some(*child) != body).collect();
        let mut last = body;
        while let Some(group) = last.filter(|node| matches!(node.kind(), "list" | "pipeline" | "negated_command")) {
            let mut parts = children(group);
            last = parts.pop();
            for part in parts {
                self.visit(part, source);
            }
        }
        match last {
            Some(command) if command.kind() == "command" && !command.has_error() => {
                self.command(command, &redirects, source);
            }
            other => {
                let mut command = Command { cwd: self.scope.cwd.clone(), ..Command::default() };
                self.redirect(&mut command, &redirects, source);
                self.keep(command);
                if let Some(body) = other {
                    self.visit(body, source);
                }
            }
        }
        for redirect in redirects {
            self.descend(redirect, source);
        }
    }

    fn redirect(&self, command: &mut Command, redirects: &[Node<'_>], source: &str) {
        for redirect in redirects {
            match redirect.kind() {
                "file_redirect" => {
                    let mut words = field(*redirect, "destination").into_iter().map(|word| self.word(word, source));
                    let writes = redirect
                        .children(&mut redirect.walk())
                        .any(|part| matches!(part.kind(), ">" | ">>" | ">|" | "&>" | "&>>" | ">&"));
                    command.outputs.extend(words.next().filter(|_| writes));
                    // The grammar takes the arguments after a redirect for more destinations.
                    command.words.extend(words);
                }
                "heredoc_redirect" => {
                    let body = children(*redirect).into_iter().find(|part| part.kind() == "heredoc_body");
                    command.input = body.map(|body| source[body.byte_range()].to_owned());
                    command.words.extend(field(*redirect, "argument").into_iter().map(|word| self.word(word, source)));
                    self.redirect(command, &field(*redirect, "redirect"), source);
                }
                "herestring_redirect" => {
                    command.input = children(*redirect).last().map(|word| self.word(*word, source).text);
                }
                _ => {}
            }
        }
    }

    fn command(&mut self, node: Node<'_>, redirects: &[Node<'_>], source: &str) {
        if !self.affords(0) || !self.affords(self.scope.bytes()) {
            return;
        }
        let mut command = Command {
            cwd: self.scope.cwd.clone(),
            env: self.scope.variables.clone().into_iter().collect(),
            ..Command::default()
        };
        for part in children(node) {
            self.descend_into_word(part, source);
            match part.kind() {
                "variable_assignment" => command.env.push(self.assignment(part, source)),
                kind if kind.ends_with("_redirect") => self.redirect(&mut command, &[part], source),
                // An unquoted variable is split into words.
                "simple_expansion" | "expansion" => {
                    let value = self.word(part, source).text;
                    command.words.extend(
                        value
                            .split_whitespace()
                            .take_while(|_| self.affords(0))
                            .map(|text| Word { text: text.into(), is_pattern: text.contains(['*', '?']) }),
                    );
                }
                _ => command.words.push(self.word(part, source)),
            }
        }
        self.redirect(&mut command, redirects, source);
        let Unwrapped { command, scripts } = wrappers::unwrap(command);
        self.scope.follow(&command);
        for script in scripts {
            self.apart(|reader| {
                reader.scope = Scope {
                    cwd: command.cwd.clone(),
                    variables: command.env.iter().cloned().collect(),
                    ..Scope::default()
                };
                reader.script(&script);
            });
        }
        self.keep(command);
    }

    /// Each of a command's words may become a path below its folder.
    fn keep(&mut self, command: Command) {
        let words = 1 + command.words.len() + command.outputs.len();
        let input = command.input.as_ref().map_or(0, String::len);
        if self.affords(words.saturating_mul(command.cwd.as_os_str().len()).saturating_add(input)) {
            self.commands.push(command);
        }
    }

    /// A word can hold commands of its own. An assignment before a command is for that command alone.
    fn descend_into_word(&mut self, node: Node<'_>, source: &str) {
        if node.kind() == "variable_assignment" { self.descend(node, source) } else { self.visit(node, source) }
    }

    fn assignment(&self, node: Node<'_>, source: &str) -> (String, String) {
        let name = node.child_by_field_name("name").map_or("", |name| &source[name.byte_range()]);
        (
            name.to_owned(),
            node.child_by_field_name("value").map(|value| self.word(value, source).text).unwrap_or_default(),
        )
    }

    fn word(&self, node: Node<'_>, source: &str) -> Word {
        let raw = &source[node.byte_range()];
        let unquoted = |quoted: &str| shlex::split(quoted).map_or_else(|| UNKNOWN.to_string(), |words| words.concat());
        let plain = |text: String| Word { text, is_pattern: false };
        if !self.affords(self.scope.patterns.len()) {
            return plain(UNKNOWN.into());
        }
        let word = match node.kind() {
            "word" | "number" => {
                let home = raw
                    .strip_prefix('~')
                    .filter(|rest| rest.is_empty() || rest.starts_with('/'))
                    .zip(env::text("HOME"));
                let text = home.map_or_else(|| unquoted(raw), |(rest, home)| home + &unquoted(rest));
                Word { text, is_pattern: raw.contains(['*', '?', '[', '{']) }
            }
            "raw_string" => plain(unquoted(raw)),
            "ansi_c_string" => plain(unquoted(&raw[1..])),
            "string_content" => plain(unquoted(&format!("\"{raw}\""))),
            "string" => plain(self.quoted(node, source)),
            "concatenation" | "command_name" => {
                children(node).into_iter().map(|part| self.word(part, source)).fold(Word::default(), |all, part| Word {
                    text: all.text + &part.text,
                    is_pattern: all.is_pattern || part.is_pattern,
                })
            }
            "simple_expansion" | "expansion" => {
                plain(self.variable(raw.trim().trim_start_matches('$').trim_matches(['{', '}'])))
            }
            "command_substitution" => plain(self.printed_by(raw)),
            _ => plain(UNKNOWN.into()),
        };
        let is_pattern = word.is_pattern
            || (raw.contains('$') && self.scope.patterns.iter().any(|pattern| word.text.contains(pattern)));
        if !self.affords(word.text.len()) || word.text.len() > MAX_WORD_BYTES {
            plain(UNKNOWN.into())
        } else {
            Word { is_pattern, ..word }
        }
    }

    /// The grammar leaves line breaks in a string out of its parts.
    fn quoted(&self, node: Node<'_>, source: &str) -> String {
        let (mut text, mut at) = (String::new(), node.start_byte() + 1);
        for part in children(node) {
            text.push_str(source.get(at..part.start_byte()).unwrap_or_default());
            text.push_str(&self.word(part, source).text);
            at = part.end_byte();
        }
        text + source.get(at..node.end_byte().saturating_sub(1)).unwrap_or_default()
    }

    fn variable(&self, name: &str) -> String {
        match (self.scope.variables.get(name), name) {
            (Some(value), _) => value.clone(),
            (None, "PWD") => self.scope.cwd.to_string_lossy().into_owned(),
            (None, "HOME") => env::text("HOME").unwrap_or_else(|| UNKNOWN.into()),
            (None, _) => UNKNOWN.into(),
        }
    }

    /// The few substitutions that people use to find the repository's folders or a program.
    fn printed_by(&self, substitution: &str) -> String {
        let words: Vec<&str> = substitution
            .trim_start_matches(['$', '(', '`', ' '])
            .trim_end_matches([')', '`'])
            .split_whitespace()
            .collect();
        let path = match words.as_slice() {
            ["pwd"] => self.scope.cwd.clone(),
            ["git", "rev-parse", "--show-toplevel"] => self.repo.root.clone(),
            ["git", "rev-parse", "--git-dir" | "--absolute-git-dir" | "--git-common-dir"] => {
                self.repo.common_dir.clone()
            }
            ["git", "rev-parse", "--git-path", path] => self.repo.common_dir.join(path),
            ["which", name] | ["command", "-v", name] => Path::new("/bin").join(name),
            _ => return UNKNOWN.into(),
        };
        path.to_string_lossy().into_owned()
    }
}
