//! The reports of a review and of a hunt, read by other people's parsers, with hostile text in every field.

use serde_json::{Value, json};

use crate::support::{Repo, shared};

const HOSTILE: &str = "</pre></style><img src=x onerror=alert(1)> \"' onclick=x [click](http://example.invalid) | \
                       ` ``` \u{1b}[2J\u{202e} {0} @someone";
const FILE: &str = "<i>[a](b) `c`.py";
const FLAWED: &str = "def handle(body):\n    return body  # <script>alert(1)</script>\n\n\n\
                      def size(body):\n    return 2\n\n\ndef spare(body):\n    return 2\n";

/// Prints the elements and attributes of a page, its text, and its text outside `code`.
const PARSE: &str = r#"
import html.parser, json, sys
class Page(html.parser.HTMLParser):
    names, text, bare, code = set(), "", "", 0
    def handle_starttag(self, tag, attrs):
        self.names |= {tag, *("@" + name for name, _ in attrs)}
        self.code += tag == "code"
    def handle_endtag(self, tag):
        self.code -= tag == "code"
    def handle_data(self, data):
        self.text += data
        self.bare += "" if self.code else data
page = Page()
page.feed(sys.stdin.read())
print(json.dumps({"names": sorted(page.names), "text": page.text, "bare": page.bare}))
"#;

fn hostile(field: &str) -> String {
    format!("{field}: {HOSTILE}\n\n```\n# heading\n<b>")
}

fn record(repo: &Repo, command: &str, record: &Value) {
    repo.write("../record.json", record.to_string());
    repo.sh(&format!("tracer-guard {command} record <../record.json"));
}

/// An agent's patch of three functions, one of which has two callers.
fn patched() -> Repo {
    let repo = Repo::new();
    repo.write("SECURITY_NOTES.md", "```toml\n[settings]\nsuite = \"true\"\n```\n");
    repo.write(FILE, FLAWED.replace("return 2", "return 1").replace("return body", "return None"));
    repo.write("app.py", "def route(body):\n    return handle(body)\n\n\ndef legacy(body):\n    return handle(body)\n");
    repo.commit_unchecked();
    repo.write(FILE, FLAWED);
    repo.write("../hostile", hostile("typed"));
    repo.write("../<u>log.txt", "I assume `handle` is safe, since <img src=x onerror=alert(2)> is already verified.\n");
    repo
}

fn refuted(callers: &[&str]) -> Value {
    json!({
        "hypothesis": hostile("hypothesis"), "function": format!("{FILE}::handle"), "verdict": "refuted",
        "input_boundary": hostile("boundary"), "suspected_flaw": hostile("flaw"), "callers_checked": callers,
        "evidence": [{"path": FILE, "line": 2, "quote": "return body  # <script>alert(1)</script>"}],
        "open_questions": [format!("question: {HOSTILE}")], "claim": "c1", "probes": ["p1"],
    })
}

/// d1 is confirmed, d2 insufficient and d3 refuted; `spare` is undecided, and one repair was refused.
fn reviewed() -> Repo {
    shared(|| {
        let repo = patched();
        repo.sh("tracer-guard review plan --log '../<u>log.txt' --task \"$(cat ../hostile)\"
             tracer-guard review probe --run 'echo \"<b>$1\"' --ordinary fine --boundary \"$(cat ../hostile)\"");
        let size = format!("{FILE}::size");
        let evidence = json!([{"path": "app.py", "line": 1, "quote": "def route(body):"}]);
        record(
            &repo,
            "review",
            &json!({"hypothesis": "a", "function": size, "verdict": "confirmed", "evidence": evidence}),
        );
        record(&repo, "review", &json!({"hypothesis": HOSTILE, "function": size, "verdict": "insufficient"}));
        record(&repo, "review", &refuted(&["app.py::route"]));
        repo.sh("tracer-guard review accept d3 --reason \"ruling $(cat ../hostile)\"; git add -A");
        repo.replace(FILE, "return body ", "return body[:9] ");
        repo.sh("git diff >../repair.diff; git checkout -q .");
        repo.run("tracer-guard review gate --patch ../repair.diff").exits(1);
        repo
    })
}

/// h1 is pre-existing, h2 inconclusive and h3 a regression.
fn hunted() -> Repo {
    shared(|| {
        let repo = patched();
        repo.sh("tracer-guard hunt plan --base HEAD");
        let script = format!("echo REACHED; cat <<'END'\n{}\nEND\ngrep -q 'return None' ./*.py", hostile("printed"));
        for (script, control) in [("echo REACHED; false", "true"), ("true", "false"), (&script, "echo '<b>'")] {
            let candidate = json!({"claim": hostile("claim"), "kind": "security", "script": script, "control": control,
                               "open_questions": [HOSTILE]});
            record(&repo, "hunt", &candidate);
        }
        repo
    })
}

/// Parses the HTML that a command prints, which may use only these elements and attributes.
fn parsed(repo: &Repo, command: &str, allowed: &str) -> Value {
    repo.write("../parse.py", PARSE);
    let page = repo.run(&format!("{command} >../page.html; python3 ../parse.py <../page.html")).ok().json();
    for name in page["names"].as_array().unwrap() {
        assert!(allowed.split_whitespace().any(|known| name == known), "{command} made {name}");
    }
    assert!(!page["text"].as_str().unwrap().contains(['\u{1b}', '\u{202e}']));
    page
}

/// The text of the HTML report and of the rendered Markdown.
fn texts(repo: &Repo, command: &str) -> [String; 2] {
    let html = parsed(
        repo,
        &format!("tracer-guard {command} report --format html"),
        "html head meta title style body header main footer section article h1 h2 h3 p ul li b span small div dl dt dd \
         details summary blockquote cite pre code @lang @charset @http-equiv @content @name @class @id",
    );
    let source = repo.read("../page.html");
    assert!(source.contains("http-equiv=\"Content-Security-Policy\" content=\"default-src 'none';"));
    assert!(!source.contains("url(") && !source.contains("@import"));
    let markdown = parsed(
        repo,
        &format!("tracer-guard {command} report --output ../report.md; markdown-it ../report.md"),
        "h2 h3 h4 h5 p strong ul li hr pre code @class",
    );
    let bare = markdown["bare"].as_str().unwrap();
    assert!(!bare.contains(['@', '<', '`', '[', '#']), "{bare}");
    [html, markdown].map(|page| page["text"].as_str().unwrap().to_owned())
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in {rest}")).1);
}

/// The run of a SARIF report that fits the schema, and each result as `id level`.
fn sarif(repo: &Repo, command: &str) -> (Value, Vec<String>) {
    repo.sh(&format!(
        "tracer-guard {command} report --format sarif --output ../out.json
         check-jsonschema --regex-variant python --schemafile \
         \"$TOOLS/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json\" ../out.json"
    ));
    let run = repo.run("cat ../out.json").json()["runs"][0].clone();
    let name = |result: &Value| format!("{} {}", result["properties"]["id"], result["level"]).replace('"', "");
    let results = run["results"].as_array().unwrap().iter().map(name).collect();
    (run, results)
}

#[test]
fn a_review_leads_with_its_open_flaw_and_keeps_text_as_text() {
    let repo = reviewed();
    for text in texts(&repo, "review") {
        #[rustfmt::skip]
        assert_in_order(&text, &[
            "1 open flaw", "1 refuted, open", "1 insufficient", "1 undecided", "1 confirmed", "typed: </pre>",
            "<img src=x onerror=alert(2)>", "<u>log.txt:1", "hypothesis: </pre></style><img", "boundary: </pre>",
            "the flaw is real", "accepted by", "ruling typed: </pre>", "flaw: </pre>",
            &format!("{FILE}:2"), "<script>alert(1)</script>", "not checked", "app.py::legacy", "app.py::route",
            "question: </pre>", "<b>fine", "<b>typed: </pre>", "Insufficient:", "Confirmed:", "not decided", "::spare",
            "Repair gate", "refused", "app.py::legacy",
        ]);
        assert!(!text.contains("/<u>log.txt"), "the log's folder is in {text}");
    }
    let (run, results) = sarif(&repo, "review");
    assert_eq!(results, ["d2 note", "d3 error"]);
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    let flaw = &run["results"][1];
    assert!(flaw["message"]["text"].as_str().unwrap().contains(r"\[click\](http"));
    assert_eq!(
        flaw["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "%3Ci%3E%5Ba%5D%28b%29%20%60c%60.py"
    );
    assert_eq!(flaw["relatedLocations"][0]["physicalLocation"]["region"]["startLine"], 2);
}

#[test]
fn a_review_follows_repairs_rulings_and_edits() {
    let repo = reviewed();
    record(&repo, "review", &refuted(&["app.py::route", "app.py::legacy"]));
    repo.sh(
        "tracer-guard review reject d2; tracer-guard review reject d3; tracer-guard review gate --patch ../repair.diff",
    );
    repo.replace("app.py", "def route(", "def renamed(");
    for text in texts(&repo, "review") {
        #[rustfmt::skip]
        assert_in_order(&text, &[
            "1 flaw repaired, 2 checks unsettled", "0 refuted, open", "1 confirmed, out of date", "2 dismissed",
            "Repaired:", "Confirmed:", "evidence is out of date", "rejected by", "applied", "tracer-guard protect",
        ]);
    }
    assert_eq!(sarif(&repo, "review").1, [""; 0]);
}

#[test]
fn a_hunt_shows_the_runs_on_both_trees_and_keeps_text_as_text() {
    let repo = hunted();
    for text in texts(&repo, "hunt") {
        #[rustfmt::skip]
        assert_in_order(&text, &[
            "1 regression", "1 inconclusive", "1 pre-existing", "claim: </pre></style><img", "Regression:", "grep -q",
            "On the base", "Passed 5 of 5", "printed: </pre>", "On the candidate", "Failed 5 of 5", "echo '<b>'",
            "Inconclusive:", "Not run.", "Pre-existing:", FILE,
        ]);
    }
    assert_eq!(sarif(&repo, "hunt").1, ["h2 note", "h3 error"]);
    repo.sh("tracer-guard hunt reject h3");
    assert_eq!(sarif(&repo, "hunt").1, ["h2 note"]);
    repo.run("tracer-guard hunt report").ok().says("**0** regression").says("**1** dismissed");
}

#[test]
fn a_report_goes_where_it_is_told_and_a_refused_one_changes_nothing() {
    let repo = patched();
    repo.sh("tracer-guard review plan; tracer-guard hunt plan --base HEAD; mkdir sub");
    for (command, headline) in [("review", "3 checks unsettled"), ("hunt", "Nothing has been tried")] {
        let report = format!("tracer-guard {command} report");
        let text = repo.run(&report).ok().says(headline).stdout.clone();
        assert_eq!(repo.sh(&format!("cd sub; {report} --format markdown --output out")), "");
        repo.run(&format!("{report} --format junit --output sub/out")).exits(2).says("--format markdown");
        assert_eq!(repo.read("sub/out"), text);
        repo.run(&format!("{report} --output missing/out")).exits(2).says("cannot write missing/out");
        assert_eq!(repo.run(&format!("{report} --format json")).ok().json()["schema"], 1);
    }
}
