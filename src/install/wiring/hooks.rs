//! Our entries in a host's hooks file. They go where the host will read them together with the user's own.

use jsonc_parser::cst::{CstArray, CstNode, CstObject};
use serde_json::{Map, Value, json};
use tg_agent::Event;
use tg_agent::hosts::{Call, HooksFile, Host, Layout};

use super::json::{edit, fields, input, remove_key};

const WRAPPER: &str = "hooks";

/// `PreToolUse` becomes `pre_tool_use`.
fn snake_case(name: &str) -> String {
    let letters = name.char_indices().flat_map(|(at, letter)| {
        (at > 0 && letter.is_ascii_uppercase()).then_some('_').into_iter().chain([letter.to_ascii_lowercase()])
    });
    letters.collect()
}

/// Whether the host takes `key` for the event that we call `name`.
fn means(file: &HooksFile, key: &str, name: &str) -> bool {
    key == name || file.layout == Layout::Flexible && snake_case(key) == snake_case(name)
}

/// The events that the host reads in these settings, each with its list of entries.
fn events<'a>(settings: &'a Value, file: &HooksFile) -> Option<&'a Map<String, Value>> {
    settings.get(WRAPPER).or((file.layout == Layout::Flexible).then_some(settings))?.as_object()
}

/// The handlers in an event's list, also those inside a group.
fn handlers(list: &Value) -> impl Iterator<Item = &Value> {
    let entries = list.as_array().into_iter().flatten();
    entries.flat_map(|entry| entry["hooks"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice))
}

/// The program that a handler calls, if it is one of ours. A user may call it with no `sh` around.
fn our_program(handler: &Value, host: &Host, event: Event) -> Option<String> {
    let words = shlex::split(handler.get("command").or_else(|| handler.get("bash"))?.as_str()?)?;
    let wrapper = if words.starts_with(&["sh".into(), "-c".into()]) { 3 } else { 0 };
    let (program, arguments) = words.get(wrapper..)?.split_first()?;
    (arguments == ["hook", "agent", host.name, event.name()]).then(|| program.clone())
}

/// The program that our hook for this event calls, if the host will find that hook.
pub fn program(settings: &Value, host: &Host, file: &HooksFile, (name, event): (&str, Event)) -> Option<String> {
    let lists = events(settings, file)?.iter().filter(|(key, _)| means(file, key, name));
    lists.flat_map(|(_, list)| handlers(list)).find_map(|handler| our_program(handler, host, event))
}

/// Whether the host will find a hook here that is not ours.
pub fn has_the_users(settings: &Value, host: &Host, file: &HooksFile) -> bool {
    let is_ours = |handler| Event::ALL.into_iter().any(|event| our_program(handler, host, event).is_some());
    !events(settings, file).into_iter().flat_map(Map::values).flat_map(handlers).all(is_ours)
}

/// Why the host would not run the user's hooks in this file. The first release could leave it in either state.
pub fn fault(settings: &Value, host: &Host, file: &HooksFile) -> Option<String> {
    let keys: Vec<&String> = events(settings, file).filter(|_| file.layout == Layout::Flexible)?.keys().collect();
    let twice = keys.iter().enumerate().find_map(|(at, key)| {
        let twin = keys.iter().take(at).find(|earlier| means(file, earlier, key))?;
        Some(format!("`{twin}` and `{key}` are one event, so {} rejects the file", host.name))
    });
    twice.or_else(|| {
        settings.get(WRAPPER).filter(|_| !has_the_users(settings, host, file))?;
        let (hidden, _) = settings.as_object()?.iter().find(|(_, list)| handlers(list).any(Value::is_object))?;
        Some(format!("`{WRAPPER}` hides `{hidden}` from {}", host.name))
    })
}

/// With our hooks, which start `program`; with `None`, without them.
pub fn with_hooks(text: &str, host: &Host, file: &HooksFile, program: Option<&str>) -> Result<Option<String>, String> {
    edit(text, host, |top| {
        let Some(program) = program else {
            remove_all(top, host, file);
            return Ok(());
        };
        let fault = || fault(&fields(top).into(), host, file);
        if fault().is_some() {
            remove_all(top, host, file);
            remove_empty_wrapper(top);
        }
        fault().map_or_else(|| add_all(top, file, &Call { host, program }), Err)
    })
}

fn add_all(top: &CstObject, file: &HooksFile, call: &Call<'_>) -> Result<(), String> {
    if file.layout == Layout::Versioned && top.get("version").is_none() {
        top.append("version", input(&json!(1)));
    }
    let is_flexible = file.layout == Layout::Flexible;
    let events = if is_flexible && top.get(WRAPPER).is_none() && fields(top).values().any(Value::is_array) {
        top.clone()
    } else {
        top.object_value_or_create(WRAPPER).ok_or(format!("`{WRAPPER}` is not an object"))?
    };
    let found = fields(&events);
    let writes_snake_case = is_flexible && found.keys().any(|key| *key == snake_case(key));
    for &(name, event) in file.events {
        let key = found.keys().find(|key| means(file, key, name)).cloned();
        let key = key.unwrap_or_else(|| if writes_snake_case { snake_case(name) } else { name.into() });
        let list = events.array_value_or_create(&key).ok_or(format!("`{key}` is not a list"))?;
        let entry = (file.entry)(event, call);
        let entries: Vec<Value> = list.elements().iter().filter_map(CstNode::to_serde_value).collect();
        if entries.contains(&entry) {
            continue;
        }
        // A renewed entry keeps its place, because Codex remembers by position which of the user's hooks are trusted.
        let is_ours = |handler: &Value| our_program(handler, call.host, event).is_some();
        let place = entries.iter().position(|entry| handlers(&json!([entry])).next().is_some_and(is_ours));
        remove_ours(&list, call.host, event);
        list.ensure_multiline();
        let end = list.elements().len();
        list.insert(place.unwrap_or(end).min(end), input(&entry));
    }
    Ok(())
}

/// Takes our handlers out of the file, with each list and the wrapper if they held nothing else.
fn remove_all(top: &CstObject, host: &Host, file: &HooksFile) {
    let bare = (file.layout == Layout::Flexible).then(|| top.clone());
    for events in top.object_value(WRAPPER).into_iter().chain(bare) {
        for key in fields(&events).keys() {
            let Some(&(_, event)) = file.events.iter().find(|(name, _)| means(file, key, name)) else { continue };
            if events.array_value(key).is_some_and(|list| remove_ours(&list, host, event) && list.elements().is_empty())
            {
                remove_key(&events, key);
                remove_empty_wrapper(top);
            }
        }
    }
}

fn remove_empty_wrapper(top: &CstObject) {
    if top.object_value(WRAPPER).is_some_and(|wrapper| wrapper.properties().is_empty()) {
        remove_key(top, WRAPPER);
    }
}

/// Takes our handlers out of a list, and each group that held nothing else. `true` if there were any.
fn remove_ours(list: &CstArray, host: &Host, event: Event) -> bool {
    let mut removed = false;
    for element in list.elements() {
        let group = element.as_object().and_then(|group| group.array_value("hooks"));
        let emptied = group.is_some_and(|group| {
            let had_ours = remove_ours(&group, host, event);
            removed |= had_ours;
            had_ours && group.elements().is_empty()
        });
        if emptied || element.to_serde_value().is_some_and(|handler| our_program(&handler, host, event).is_some()) {
            element.remove();
            removed = true;
        }
    }
    removed
}
