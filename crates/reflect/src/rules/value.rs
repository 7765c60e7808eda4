//! What is known of a value: its constant text, and the holes in it.

use std::rc::Rc;

/// Past this, a value keeps its start and its latest parts.
const MAX_PARTS: usize = 256;
const MAX_STEPS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Unknown,
    Parameter,
    Untrusted,
}

/// A call that a value went through.
#[derive(Debug)]
pub struct Step {
    pub name: String,
    /// The text of its constant arguments.
    pub constants: String,
}

/// Something that is not a constant.
#[derive(Clone, Debug)]
pub struct Hole {
    /// The code that it first came from.
    pub root: Rc<str>,
    /// The variable that last held it alone.
    pub label: Rc<str>,
    pub origin: Origin,
    pub steps: Vec<Rc<Step>>,
    /// The byte at which it was first joined to other text.
    pub spliced: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum Part {
    Text(Rc<str>),
    /// A constant whose text is not known, or a number.
    Constant,
    Hole(Hole),
    /// Between the values that it may have.
    Or,
    /// After each item of a collection.
    Next,
}

#[derive(Clone, Debug, Default)]
pub struct Value(pub Vec<Part>);

#[derive(Clone, Default)]
pub struct Argument {
    pub keyword: String,
    pub code: String,
    pub value: Value,
}

impl From<Value> for Argument {
    fn from(value: Value) -> Self {
        Self { value, ..Self::default() }
    }
}

impl Value {
    pub fn text(text: &str) -> Self {
        Self(vec![Part::Text(text.into())])
    }

    pub fn constant() -> Self {
        Self(vec![Part::Constant])
    }

    pub fn hole(root: &str, origin: Origin) -> Self {
        let root: Rc<str> = root.into();
        Self(vec![Part::Hole(Hole { label: root.clone(), root, origin, steps: Vec::new(), spliced: None })])
    }

    pub fn holes(&self) -> impl Iterator<Item = &Hole> {
        self.0.iter().filter_map(|part| if let Part::Hole(hole) = part { Some(hole) } else { None })
    }

    pub fn is_constant(&self) -> bool {
        self.holes().next().is_none()
    }

    pub fn has_text(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Text(_)))
    }

    pub fn is_collection(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Next))
    }

    pub fn constant_text(&self) -> String {
        self.0.iter().filter_map(|part| if let Part::Text(text) = part { Some(&**text) } else { None }).collect()
    }

    pub fn map(mut self, change: impl Fn(&mut Hole)) -> Self {
        for part in &mut self.0 {
            if let Part::Hole(hole) = part {
                change(hole);
            }
        }
        self
    }

    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        if self.0.len() > MAX_PARTS {
            self.0.drain(MAX_PARTS / 2..self.0.len() - MAX_PARTS / 2);
        }
        self
    }

    pub fn or(mut self, other: Self) -> Self {
        if !self.0.is_empty() {
            self.0.push(Part::Or);
        }
        self.and(other)
    }

    pub fn with_item(self, item: Self) -> Self {
        self.and(item.any_item()).and(Self(vec![Part::Next]))
    }

    pub fn items(&self) -> Vec<Self> {
        let parts = if let [parts @ .., Part::Next] = &self.0[..] { parts } else { &self.0 };
        parts.split(|part| matches!(part, Part::Next)).map(|item| Self(item.to_vec())).collect()
    }

    pub fn any_item(self) -> Self {
        if self.is_collection() { self.items().into_iter().fold(Self::default(), Self::or) } else { self }
    }

    pub fn spliced(self, byte: usize) -> Self {
        self.any_item().map(|hole| hole.spliced = hole.spliced.or(Some(byte)))
    }

    pub fn through(self, name: &str, constants: &str) -> Self {
        let step = Rc::new(Step { name: name.into(), constants: constants.into() });
        self.map(|hole| {
            if hole.steps.len() == MAX_STEPS {
                hole.steps.remove(MAX_STEPS / 2);
            }
            hole.steps.push(step.clone());
        })
    }

    pub fn number(self) -> Self {
        self.through("int", "")
    }

    /// What is left once the text has gone through code that is not understood.
    pub fn opaque(mut self) -> Self {
        self.0.retain(|part| matches!(part, Part::Hole(_)));
        if self.0.is_empty() { Self::constant() } else { self }
    }

    /// Each text that it may be, with single spaces and with `{}` for what is not known.
    pub fn outlines(&self) -> Vec<String> {
        let outline = |parts: &[Part]| {
            let pieces = parts.iter().map(|part| match part {
                Part::Text(text) => text,
                Part::Next => " ",
                _ => "{}",
            });
            let text = pieces.collect::<String>().replace("\\n", " ").replace("\\t", " ").replace('\\', "");
            text.replace('"', "'").split_whitespace().collect::<Vec<_>>().join(" ")
        };
        self.0.split(|part| matches!(part, Part::Or)).map(outline).collect()
    }
}
