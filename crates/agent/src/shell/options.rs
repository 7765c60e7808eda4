//! Tells a command's options from their values and from its operands.

use super::Word;

#[derive(Default)]
pub struct Arguments<'a> {
    /// Each as `-x` or `--name`, with its value if it has one.
    pub options: Vec<(String, Option<&'a str>)>,
    pub operands: Vec<&'a Word>,
}

impl Arguments<'_> {
    pub fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|(name, _)| names.contains(&name.as_str()))
    }

    pub fn values(&self, names: &[&str]) -> Vec<&str> {
        self.options.iter().filter(|(name, _)| names.contains(&name.as_str())).filter_map(|(_, value)| *value).collect()
    }
}

/// `short` lists the letters that take a value; one followed by `?` takes it only in the same word.
/// `long` lists the names that take a value.
pub fn split<'a>(words: &'a [Word], short: &str, long: &[&str]) -> Arguments<'a> {
    read(words, short, long, false)
}

/// As [`split`], but the first operand ends the options, as for a command that runs another.
pub fn leading<'a>(words: &'a [Word], short: &str, long: &[&str]) -> Arguments<'a> {
    read(words, short, long, true)
}

fn read<'a>(words: &'a [Word], short: &str, long: &[&str], stop_at_operand: bool) -> Arguments<'a> {
    let mut found = Arguments::default();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let next = || words.next().map(|word| word.text.as_str());
        if word.text == "--" {
            break;
        } else if let Some(name) = word.text.strip_prefix("--") {
            found.options.push(match name.split_once('=') {
                Some((name, value)) => (format!("--{name}"), Some(value)),
                None => (word.text.clone(), long.contains(&name).then(next).flatten()),
            });
        } else if let Some(letters) = word.text.strip_prefix('-').filter(|letters| !letters.is_empty()) {
            for (at, letter) in letters.char_indices() {
                let attached = Some(&letters[at + letter.len_utf8()..]).filter(|rest| !rest.is_empty());
                let Some(place) = short.find(letter).filter(|_| letter != '?') else {
                    found.options.push((format!("-{letter}"), None));
                    continue;
                };
                let only_attached = short[place + letter.len_utf8()..].starts_with('?');
                found
                    .options
                    .push((format!("-{letter}"), if only_attached { attached } else { attached.or_else(next) }));
                break;
            }
        } else {
            found.operands.push(word);
            if stop_at_operand {
                break;
            }
        }
    }
    found.operands.extend(words);
    found
}
