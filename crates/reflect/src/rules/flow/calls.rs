//! The value of a call, and what it does to the variables that it is given.

use tg_lang::Language;
use tree_sitter::Node;

use super::{Action, Argument, Flow, Origin, Value, format};
use crate::rules::nodes::{self, children, first_field};

const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "ash", "cmd", "powershell", "pwsh"];

struct Call<'a> {
    node: Node<'a>,
    name: String,
    /// The last part of the name, in lower case.
    method: String,
    receiver: Option<Value>,
    arguments: Vec<Argument>,
    /// Where the arguments start.
    byte: usize,
}

impl Call<'_> {
    fn argument(&self, index: usize) -> Value {
        self.arguments.get(index).map(|argument| argument.value.clone()).unwrap_or_default()
    }

    fn all_arguments(&self) -> Value {
        self.arguments.iter().fold(Value::default(), |all, argument| all.and(argument.value.clone()))
    }

    /// What follows `sh -c` among its arguments, in a list or not.
    fn script(&self) -> Option<Value> {
        let is_flag =
            |word: &Value| matches!(word.constant_text().as_str(), "-c" | "-lc" | "-ec" | "/c" | "/C" | "-Command");
        let is_shell = |word: &Value| {
            let text = word.constant_text();
            SHELLS.contains(&text.rsplit('/').next().unwrap_or_default().trim_end_matches(".exe"))
                || word.holes().any(|hole| hole.label.to_ascii_lowercase().ends_with("shell"))
        };
        let words: Vec<Value> = self.arguments.iter().flat_map(|argument| argument.value.items()).collect();
        words.windows(3).find(|three| is_flag(&three[1]) && is_shell(&three[0])).map(|three| three[2].clone())
    }

    /// The variable at the start of a chain such as `text.append(a).append(b)`.
    fn owner(&self) -> &str {
        let head = self.name.split('(').next().unwrap_or_default();
        head.rsplit_once('.').map_or("", |(owner, _)| owner)
    }

    /// The variable that a C function writes into.
    fn destination(&self) -> &str {
        let code = self.arguments.first().map_or("", |first| first.code.trim_start_matches('&'));
        code.split('+').next().unwrap_or_default()
    }
}

fn join(items: Vec<Value>, separator: &Value, byte: usize) -> Value {
    let items = items.into_iter().enumerate();
    items.fold(Value::default(), |all, (index, item)| {
        if index == 0 { all } else { all.and(separator.clone()) }.and(item.spliced(byte + index))
    })
}

impl<'a> Flow<'a> {
    /// A name as its library spells it.
    pub fn imported(&self, name: &str) -> String {
        let (head, tail) = name.split_at(name.find('.').unwrap_or(name.len()));
        format!("{}{tail}", self.imports.get(head).map_or(head, String::as_str))
    }

    fn read_call(&mut self, node: Node<'a>) -> Call<'a> {
        let list = first_field(node, &["arguments", "declarator"]);
        let callee = first_field(node, &["function", "constructor", "type"]);
        let byte = list.map_or(node.end_byte(), |list| list.start_byte());
        let name = nodes::between(
            callee.unwrap_or(node).start_byte(),
            callee.map_or(byte, |callee| callee.end_byte()),
            self.source,
        );
        let name = name.replace("::", ".").replace("->", ".").replace("?.", ".").replace("<>", "");
        let name = self.imported(name.trim_start_matches("std.").trim_start_matches('.'));
        let receiver = match callee {
            Some(callee) if nodes::is_member(callee) => callee.named_child(0),
            Some(callee) => Some(callee).filter(|callee| !callee.kind().ends_with("identifier")),
            None => node.child_by_field_name("object"),
        };
        let receiver = receiver.map(|receiver| self.visit(receiver));
        // A tagged template gives its values to the tag, and builds no text.
        let written = list.map(|list| if list.kind() == "generator_expression" { vec![list] } else { children(list) });
        let mut arguments = Vec::new();
        for argument in written.unwrap_or_default() {
            let keyword = argument.child_by_field_name("name").filter(|_| argument.kind() == "keyword_argument");
            let keyword = keyword.map(|keyword| self.code(keyword)).unwrap_or_default();
            arguments.push(Argument { keyword, code: self.code(argument), value: self.visit(argument) });
        }
        for body in children(node).into_iter().filter(|child| child.kind() == "class_body") {
            self.visit(body);
        }
        let method = name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        Call { node, name, method, receiver, arguments, byte }
    }

    pub(super) fn call(&mut self, node: Node<'a>) -> Value {
        let mut call = self.read_call(node);
        let is_message = self.vocabulary.messages.matches_name(&call.name);
        let value = if let Some(value) = self.formatted(&mut call).or_else(|| self.assembled(&call)) {
            self.built(node, value)
        } else if let Some(value) = self.kept(&call) {
            value
        } else {
            self.leaves(&call.all_arguments(), is_message);
            self.unknown(&call)
        };
        if is_message {
            self.leaves(&value, true);
        } else if let Some(script) = call.script() {
            self.note(Action::Call, node, "sh -c", Value::default(), vec![script.into()]);
        }
        self.note(Action::Call, node, &call.name, call.receiver.unwrap_or_default(), call.arguments);
        value
    }

    /// In a `printf`, the filled template takes the place of the template and its values.
    fn formatted(&mut self, call: &mut Call<'a>) -> Option<Value> {
        let is_format = matches!(call.method.as_str(), "format" | "format_map" | "formatted");
        if is_format && (self.language == Language::Python || call.method == "formatted") {
            let mark = if call.method == "formatted" { '%' } else { '{' };
            return Some(format::fill(call.receiver.as_ref()?, mark, &call.arguments, call.byte));
        }
        if !is_format && !call.method.contains("printf") {
            return None;
        }
        let marked = |mark| call.arguments.iter().position(|argument| argument.value.constant_text().contains(mark));
        let percent = marked('%').map(|index| ('%', index));
        let (mark, index) = percent.or_else(|| Some(('{', marked('{').filter(|_| is_format)?)))?;
        let value = format::fill(&call.argument(index), mark, &call.arguments[index + 1..], call.byte);
        call.arguments.truncate(index + 1);
        call.arguments[index].value = value.clone();
        if index > 0 && !is_format {
            let before = self
                .lookup(call.destination())
                .filter(|_| call.method == "fprintf" || call.arguments[0].code.contains('+'));
            self.bind(
                call.destination(),
                before.filter(|before| before.has_text()).cloned().unwrap_or_default().and(value.clone()),
            );
        }
        Some(value)
    }

    /// Joins, and appends to text.
    fn assembled(&mut self, call: &Call<'a>) -> Option<Value> {
        let receiver = call.receiver.clone().unwrap_or_default();
        let values = || call.arguments.iter().map(|argument| argument.value.clone());
        if self.vocabulary.path_joins.matches(&call.name) {
            let base = matches!(call.method.as_str(), "joinpath" | "resolve").then_some(receiver);
            let mut items: Vec<Value> = base.filter(|_| call.owner() != "path").into_iter().chain(values()).collect();
            return if items.len() == 1 { items.pop() } else { Some(join(items, &Value::text("/"), call.byte)) };
        }
        let (target, value) = match (self.language, call.method.as_str()) {
            (Language::Python, "join") if call.arguments.len() == 1 => {
                return Some(join(call.argument(0).items(), &receiver, call.byte));
            }
            (Language::JavaScript, "join") => return Some(join(receiver.items(), &call.argument(0), call.byte)),
            (Language::Go, "join") => return Some(join(call.argument(0).items(), &call.argument(1), call.byte)),
            (Language::Java, "join") => {
                return Some(join(
                    values().skip(1).flat_map(|value| value.items()).collect(),
                    &call.argument(0),
                    call.byte,
                ));
            }
            (Language::Go, "sprint") | (Language::C, "g_strconcat") => {
                return Some(join(values().collect(), &Value::default(), call.byte));
            }
            (_, "concat") if !receiver.is_collection() => {
                return Some(join([receiver].into_iter().chain(values()).collect(), &Value::default(), call.byte));
            }
            (_, "replace" | "replaceall" | "substitute" | "arg")
                if receiver.has_text() && !call.all_arguments().is_constant() =>
            {
                return Some(receiver.and(call.all_arguments().opaque().spliced(call.byte)));
            }
            (Language::Java | Language::C, "append") | (Language::Go, "writestring") => {
                let before = if receiver.has_text() { receiver } else { Value::default() };
                (call.owner(), before.and(call.argument(0).spliced(call.byte)))
            }
            (Language::C, "strcat" | "strncat" | "strlcat") => {
                (call.destination(), call.argument(0).and(call.argument(1).spliced(call.byte)))
            }
            (Language::C, "strcpy" | "strncpy" | "strlcpy") => (call.destination(), call.argument(1)),
            _ => return None,
        };
        self.bind(target, value.clone());
        Some(value)
    }

    /// Calls that hand on what they were given.
    fn kept(&mut self, call: &Call<'a>) -> Option<Value> {
        let receiver = call.receiver.clone().unwrap_or_default();
        match call.method.as_str() {
            "append" if self.language == Language::Go => Some(call.argument(0).with_item(call.argument(1))),
            "append" | "push" | "add" | "extend" | "insert" | "unshift" | "put"
                if self.lookup(call.owner()).is_some() =>
            {
                self.bind(call.owner(), receiver.with_item(call.arguments.last()?.value.clone()));
                Some(Value::default())
            }
            "get" | "getordefault" if receiver.is_constant() && call.receiver.is_some() => Some(receiver.any_item()),
            "map"
                if call.receiver.is_some()
                    && call.arguments.first()?.code.contains('>')
                    && !call.argument(0).0.is_empty() =>
            {
                Some(Value::default().with_item(call.argument(0)))
            }
            // Under `/`, no `..` is left.
            "normalize" | "normpath" | "clean"
                if call.argument(0).constant_text() == "/" && call.argument(0).outlines()[0].starts_with('/') =>
            {
                Some(call.argument(0).through("rooted", ""))
            }
            "make" if self.language == Language::Go => Some(Value::default()),
            _ if self.vocabulary.repeats.matches_name(&call.name) => {
                let mut values = call.arguments.iter().map(|argument| &argument.value).chain([&receiver]);
                values.find(|value| value.has_text()).cloned()
            }
            _ if self.vocabulary.keeps.matches_name(&call.name) => {
                let is_function = call.receiver.is_none() || self.is_library(call);
                Some(if is_function { call.argument(0) } else { receiver })
            }
            _ => None,
        }
    }

    /// Whether the receiver is a module or a class, such as `os.path` or `String`, and so no value.
    fn is_library(&self, call: &Call<'a>) -> bool {
        let head = call.name.split('.').next().unwrap_or_default();
        let is_imported = || self.imports.values().any(|module| module.split('.').next() == Some(head));
        let is_known = matches!(head, "os" | "path" | "filepath" | "strings" | "textwrap" | "sqlalchemy" | "urllib");
        !call.arguments.is_empty()
            && !call.name.contains('(')
            && self.lookup(head).is_none()
            && (is_known || head.starts_with(char::is_uppercase) || is_imported())
    }

    fn unknown(&mut self, call: &Call<'a>) -> Value {
        let code = self.code(call.node);
        if self.vocabulary.sources.matches(&call.name) || self.vocabulary.sources.matches(&format!("{}()", call.name)) {
            for argument in call.arguments.iter().filter(|_| self.language == Language::C).collect::<Vec<_>>() {
                if argument.code.starts_with('&') || self.arrays.iter().any(|(name, _)| *name == argument.code) {
                    let name = argument.code.trim_start_matches('&');
                    self.bind(name, Value::hole(name, Origin::Untrusted));
                }
            }
            return Value::hole(&code, Origin::Untrusted).through(&call.name, "");
        }
        let receiver = call.receiver.clone().filter(|_| !self.is_library(call)).unwrap_or_default();
        let inputs = receiver.and(call.all_arguments());
        let value = if inputs.is_constant() && !call.receiver.as_ref().is_some_and(Value::has_text) {
            Value::hole(&code, Origin::Unknown)
        } else {
            inputs.opaque()
        };
        let value = value.map(|hole| {
            hole.spliced = None;
            if hole.origin == Origin::Parameter {
                hole.origin = Origin::Unknown;
            }
        });
        value.through(&call.name, &call.all_arguments().constant_text())
    }
}
