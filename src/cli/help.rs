//! The first page of `--help`, with the commands in groups. clap can only list them all under one heading.

use clap::Command;

const GROUPS: [(&str, &[&str]); 7] = [
    ("Start here", &["demo", "audit", "adopt", "install", "protect"]),
    ("Every day", &["check", "status", "notes", "log", "rescue", "restore"]),
    ("Changing what is protected", &["approve", "propose", "pin", "prove"]),
    ("In CI", &["verify", "approver"]),
    ("Looking for new flaws", &["reflect", "review", "hunt", "schema"]),
    ("For other programs", &["hook", "mcp"]),
    ("This installation", &["completions", "man", "uninstall"]),
];

pub fn grouped(root: Command) -> Command {
    let mut listing = Vec::new();
    for (heading, names) in GROUPS {
        let commands = names.iter().filter_map(|name| root.find_subcommand(name));
        let line = |command: &Command| {
            format!("  {:<12} {}\n", command.get_name(), command.get_about().cloned().unwrap_or_default())
        };
        let lines: String = commands.map(line).collect();
        listing.push(format!("{heading}:\n{lines}\n"));
    }
    let listing = listing.concat();
    root.help_template(format!("{{about}}\n\nUsage: {{usage}}\n\n{listing}Options:\n{{options}}{{after-help}}"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_command_is_in_one_group() {
        for command in crate::cli::Cli::command().get_subcommands() {
            let groups = GROUPS.iter().filter(|(_, names)| names.contains(&command.get_name()));
            assert_eq!(groups.count(), 1, "{}", command.get_name());
        }
    }
}
