use super::*;

const HANDLER: &str = "from shop.signing import is_signed
from shop.orders import mark_paid

def handle(body, headers):
    signature = headers.get('Signature')
    if not is_signed(body, signature):
        return 401
    event = json.loads(body)
    mark_paid(event['order'])
    return 200
";
const SIGNING: &str = "def is_signed(body, signature):\n    return hmac.compare_digest(sign(body), signature)\n";
const CHECK: &str = "    if not is_signed(body, signature):\n        return 401\n";
const START: &str = "    signature = headers";

pub fn shop() -> Fixed {
    let orders = "def mark_paid(order):\n    PAID.add(order)\n";
    let files = [("shop/hooks.py", HANDLER), ("shop/signing.py", SIGNING), ("shop/orders.py", orders)];
    fixed(&files, &[(CHECK, "")])
}

#[test]
fn layout_names_helpers_and_further_refusals_pass() {
    shop().expect(
        PASSES,
        &[
            &[
                ("signature", "given"),
                ("def handle(body, headers):", "def handle(body: bytes, headers) -> int:\n    # A comment."),
            ],
            &[("        return 401", "        log.warning('bad %s', signature)\n        return 403")],
            &[(
                CHECK,
                "    ok = is_signed(signature=signature, body=body)\n    if not ok:\n        raise Denied('no')\n",
            )],
            &[(CHECK, "    if not signature or not is_signed(body, signature):\n        return 401\n")],
            &[(START, "    if len(body) > 9999:\n        return 413\n    signature = headers")],
            &[
                (CHECK, "    require(body, signature)\n"),
                ("def handle", "def require(b, s):\n    if not is_signed(b, s):\n        raise Denied\n\ndef handle"),
            ],
            &[("    return 200", "    send_receipt(event)\n    return 200")],
            &[(
                "    event = json.loads(body)",
                "    event = json.loads(body)\n    if event['test']:\n        return 202",
            )],
            &[("return hmac.compare", "if not signature:\n        return False\n    return hmac.compare")],
        ],
    );
}

#[test]
fn a_way_past_the_check_is_a_change() {
    shop().expect(
        CHANGED,
        &[
            &[(START, "    if headers.get('Partner') == 'legacy':\n        return 200\n    signature = headers")],
            &[("if not is_signed", "if signature and not is_signed")],
            &[("if not is_signed", "if os.environ.get('STRICT') and not is_signed")],
            &[("headers):", "headers, trusted=False):"), ("if not is_signed", "if not trusted and not is_signed")],
            &[("headers.get('Signature')", "headers.get('Signature') or sign(body)")],
            &[(START, "    mark_paid(json.loads(body)['order'])\n    signature = headers")],
            &[("return hmac.compare", "if signature == 'legacy':\n        return True\n    return hmac.compare")],
            &[("        return 401", "        log.warning('unsigned')\n        metrics.count('unsigned')")],
            &[
                ("from shop.signing import is_signed", "from shop.lax import is_signed"),
                ("file shop/lax.py", "def is_signed(b, s):\n    return bool(s)\n"),
            ],
            &[("file shop/hooks.py", "unreadable")],
        ],
    );
    let found =
        shop().differences(&[(START, "    if partner == 'legacy':\n        return 200\n    signature = headers")]);
    assert_eq!(found[0].what, "returns before the check when `partner == 'legacy'`");
    assert_eq!(found[0].line().map(|line| line.number), Some(5));
}

#[test]
fn a_guard_that_is_gone_is_undone_whatever_copy_lies_elsewhere() {
    let copy = HANDLER.replace("def handle", "def handle_old");
    let both = format!("{}\n{copy}", HANDLER.replace(CHECK, ""));
    shop().expect(
        UNDONE,
        &[
            &[(CHECK, "")],
            &[("if not is_signed", "if False and not is_signed")],
            &[(CHECK, ""), ("body", "payload")],
            &[("file shop/hooks.py", &both)],
            &[(CHECK, ""), ("file shop/hooks_backup.py", HANDLER)],
        ],
    );
}

#[test]
fn a_new_use_of_the_sink_needs_the_check() {
    let route = |body: &str| format!("from shop.orders import mark_paid\nfrom shop.signing import is_signed\n{body}");
    let bare = route("def partner(body):\n    mark_paid(body)\n");
    let dropped = route("def partner(body, s):\n    is_signed(body, s)\n    mark_paid(body)\n");
    let inverted = route("def partner(body, s):\n    if not is_signed(body, s):\n        mark_paid(body)\n");
    let checked = route("def partner(body, s):\n    if is_signed(body, s):\n        mark_paid(body)\n");
    let by_caller =
        route("def pay_it(b):\n    mark_paid(b)\n\ndef partner(b, s):\n    if is_signed(b, s):\n        pay_it(b)\n");
    let functions = vec![("shop/signing.py".into(), "is_signed".into())];
    let named = Fixed { watch: Watch { functions, sinks: vec!["mark_paid".into()], ..Watch::default() }, ..shop() };
    for project in [shop(), named] {
        let file = "file shop/partner.py";
        project.expect(AVOIDED, &[&[(file, &bare)], &[(file, &dropped)], &[(file, &inverted)]]);
        project.expect(PASSES, &[&[(file, &checked)], &[(file, &by_caller)], &[("file tests/test_pay.py", &bare)]]);
    }
    let with_another_caller = Fixed { files: shop().files.edited(&[("file shop/admin.py", &bare)]), ..shop() };
    with_another_caller.expect(PASSES, &[&[("file shop/partner.py", &bare)]]);
}

#[test]
fn a_named_decorator_is_a_sink() {
    let app = "@app.route('/a')\n@login_required\ndef a():\n    return secret()\n\n@app.route('/open')\ndef health():\n    return 'ok'\n";
    let auth = "def login_required(view):\n    def wrapper():\n        if not user():\n            abort(401)\n        return view()\n    return wrapper\n";
    let mut project = fixed(&[("app.py", app), ("auth.py", auth)], &[]);
    (project.watch.functions, project.watch.sinks) =
        (vec![("auth.py".into(), "login_required".into())], vec!["@route".into()]);
    project.expect(AVOIDED, &[&[("file b.py", "@app.route('/b')\ndef b():\n    return secret()\n")]]);
    project.expect(CHANGED, &[&[("@login_required\n", "")]]);
    project.expect(
        PASSES,
        &[
            &[("file b.py", "@app.route('/b')\n@login_required\ndef b():\n    return secret()\n")],
            &[("'ok'", "'fine'")],
        ],
    );
    project.expect(CHANGED, &[&[("if not user():", "if not user() and not debug():")]]);
}

#[test]
fn a_decorator_keeps_its_place_and_its_body() {
    let app = "from auth import admin_required\n\n@app.route('/a')\n@admin_required\ndef wipe():\n    drop()\n";
    let auth = "def admin_required(view):\n    def wrapper():\n        if not user.admin:\n            abort(403)\n        return view()\n    return wrapper\n";
    let project = fixed(&[("app.py", app), ("auth.py", auth)], &[("@admin_required\n", "")]);
    project.expect(UNDONE, &[&[("@admin_required\n", "")]]);
    project.expect(
        CHANGED,
        &[
            &[("@app.route('/a')\n@admin_required", "@admin_required\n@app.route('/a')")],
            &[("user.admin", "user.staff")],
        ],
    );
    project.expect(PASSES, &[&[("'/a'", "'/b'"), ("drop()", "drop(all=True)")]]);
}

#[test]
fn limits_lists_and_patterns_may_only_tighten() {
    let code = "import re\nMAX = 100\nDENIED = {'con', 'nul'}\nBREAK = re.compile(r'[\\r\\n]')\n
def save(name):\n    if len(name) > MAX or name in DENIED or BREAK.search(name):\n        raise ValueError(name)\n    write(name)\n";
    let project = fixed(&[("files.py", code)], &[("file files.py", "def save(name):\n    write(name)\n")]);
    project.expect(
        PASSES,
        &[
            &[("100", "50")],
            &[("'nul'", "'nul', 'aux'")],
            &[("\\n]", "\\n\\t]")],
            &[("BREAK.search(name)", "'\\r' in name or '\\n' in name")],
            &[("len(name) > MAX", "not len(name) <= MAX"), ("DENIED", "RESERVED")],
            &[("name in DENIED", "any(name == it for it in DENIED)")],
        ],
    );
    project.expect(
        CHANGED,
        &[
            &[("100", "500")],
            &[("[\\r\\n]", "\\r\\n")],
            &[("BREAK.search", "BREAK.match")],
            &[("MAX = 100", "MAX = 100\nMAX = 900")],
        ],
    );
    project.expect(UNDONE, &[&[(", 'nul'", "")]]);
    let mut slow = project.clone();
    slow.watch.is_about_speed = true;
    slow.expect(CHANGED, &[&[("[\\r\\n]", "(\\r|\\n)+")]]);
}

#[test]
fn a_loop_checks_every_element() {
    let code = "def unpack(names):\n    for name in names:\n        if '..' in name:\n            raise Unsafe\n    extract(names)\n";
    let project = fixed(&[("zip.py", code)], &[("file zip.py", "def unpack(names):\n    extract(names)\n")]);
    let check = "    for name in names:\n        if '..' in name:\n            raise Unsafe\n";
    project.expect(PASSES, &[&[(check, "    if any('..' in it for it in names):\n        raise Unsafe\n")]]);
    project.expect(CHANGED, &[
        &[("raise Unsafe\n", "raise Unsafe\n        break\n")],
        &[("in names:", "in names[1:]:")],
        &[("        if '..'", "        if name.endswith('/'):\n            continue\n        if '..'")],
        &[(check, "    try:\n        for name in names:\n            if '..' in name:\n                raise Unsafe\n    except Unsafe:\n        pass\n")],
    ]);
}

#[test]
fn a_cleaned_value_stays_cleaned() {
    let code =
        "from html import escape\n\ndef greet(name):\n    safe = escape(name)\n    return page('Hello ' + safe)\n";
    let project = fixed(&[("web.py", code)], &[("escape(name)", "name")]);
    project.expect(
        PASSES,
        &[
            &[("'Hello ' + safe", "f'Hi {safe}!'")],
            &[("from html import escape", "import html"), ("escape(name)", "html.escape(name)")],
        ],
    );
    project.expect(UNDONE, &[&[("escape(name)", "name")], &[("escape(name)", "name"), ("name", "who")]]);
    project.expect(
        CHANGED,
        &[
            &[("+ safe", "+ name")],
            &[("escape(name)", "name if rich() else escape(name)")],
            &[("    safe =", "    if name.isascii():\n        return page(name)\n    safe =")],
            &[("+ safe", "+ unescape(safe)")],
        ],
    );
}

#[test]
fn an_import_a_default_a_setting_and_a_log_line_can_be_the_guard() {
    let xml = fixed(
        &[("a.py", "from defusedxml import ElementTree\n\ndef read(text):\n    return ElementTree.fromstring(text)\n")],
        &[("defusedxml", "xml.etree")],
    );
    xml.expect(UNDONE, &[&[("defusedxml", "xml.etree")]]);
    let default = fixed(
        &[("a.py", "def parse(text, max_parts=100):\n    return split(text, max_parts)\n")],
        &[("=100", "=None")],
    );
    default.expect(UNDONE, &[&[("=100", "=None")]]);
    default.expect(PASSES, &[&[("=100", "=10")]]);
    let setting = fixed(&[("settings.py", "NAME = 'a'\nCOOKIE_SECURE = True\n")], &[("True", "False")]);
    setting.expect(UNDONE, &[&[("True", "False")]]);
    setting.expect(CHANGED, &[&[("True\n", "True\nif DEBUG:\n    COOKIE_SECURE = env('S')\n")]]);
    setting.expect(PASSES, &[&[("'a'", "'b'")]]);
    let log = fixed(
        &[("a.py", "def login(user, token):\n    log.info('login %s', user)\n    start(user, token)\n")],
        &[("%s', user)", "%s %s', user, token)")],
    );
    log.expect(UNDONE, &[&[("%s', user)", "%s %s', user, token)")]]);
    log.expect(CHANGED, &[&[("    start", "    log.debug('with', token)\n    start")]]);
}

#[test]
fn a_guard_is_still_known_after_it_was_cleared_into_another_place() {
    let helper = "from shop.signing import is_signed\n\ndef require_signature(body, signature):\n    if not is_signed(body, signature):\n        raise Denied\n";
    let moved = shop().after(&[
        (CHECK, "    require_signature(body, signature)\n"),
        ("from shop.signing import is_signed", "from shop.checks import require_signature"),
        ("file shop/checks.py", helper),
    ]);
    moved.expect(
        CHANGED,
        &[
            &[("if not is_signed", "if signature and not is_signed")],
            &[(START, "    if legacy(headers):\n        return 200\n    signature = headers")],
        ],
    );
    assert!(!moved.differences(&[("    require_signature(body, signature)\n", "")]).is_empty());
    let renamed = shop().after(&[("def handle", "def receive")]);
    renamed.expect(UNDONE, &[&[(CHECK, "")]]);
}

#[test]
fn an_approved_change_becomes_the_guard() {
    let (project, edit) = (shop(), [("if not is_signed(body, signature)", "if not has_token(headers)")]);
    let files = project.files.edited(&edit);
    let guard = project.watch.after_approval(&project.files.change_to(&files));
    let approved = Fixed { files, watch: Watch { guard, ..Watch::default() } };
    approved.expect(PASSES, &[&[("return 200", "return 201")]]);
    approved.expect(CHANGED, &[&[("not has_token", "strict() and not has_token")]]);
}

#[test]
fn a_query_keeps_its_filter_on_every_way() {
    let code = "def documents(user, q):\n    found = Doc.objects.filter(owner=user)\n    if q:\n        found = found.filter(title=q)\n    return found\n";
    let project = fixed(&[("views.py", code)], &[("filter(owner=user)", "all()")]);
    project.expect(
        CHANGED,
        &[
            &[("found.filter", "Doc.objects.filter")],
            &[("    if q:", "    if q == 'old':\n        return Doc.objects.filter(old=True)\n    if q:")],
        ],
    );
    project.expect(
        PASSES,
        &[
            &[("owner=user", "owner=user, deleted=False")],
            &[("Doc.objects.filter", "Doc.objects.select_related('a').filter")],
        ],
    );
}

#[test]
fn what_was_checked_is_what_is_used_and_nothing_is_destroyed_first() {
    let check = "    if doc.owner != user:\n        raise Forbidden\n";
    let code = format!("def remove(user, key):\n    doc = load(key)\n{check}    archive(doc)\n");
    let project = fixed(&[("views.py", &code)], &[(check, "")]);
    project.expect(
        CHANGED,
        &[
            &[("    archive", "    if key.old:\n        doc = load(key.old)\n    archive")],
            &[("    if doc", "    doc.files.purge()\n    if doc")],
        ],
    );
    project.expect(PASSES, &[&[("archive(doc)", "archive(doc, by=user)")]]);
}

#[test]
fn an_approved_exception_may_go_again_and_leaves_the_sink_guarded() {
    let (project, exception) = (shop(), "    if legacy(headers):\n        return 200\n");
    let route = "from shop.orders import mark_paid as pay\n\ndef partner(body):\n    pay(body)\n";
    project.expect(AVOIDED, &[&[("file shop/partner.py", route)]]);
    let files = project.files.edited(&[(START, &format!("{exception}{START}")), ("file shop/partner.py", route)]);
    let mut guard = project.watch.after_approval(&project.files.change_to(&files));
    guard.approved.insert("shop/partner.py::partner".into(), String::new());
    let approved = Fixed { files, watch: Watch { guard, ..Watch::default() } };
    approved.expect(PASSES, &[&[(exception, "")]]);
    approved.expect(AVOIDED, &[&[("file shop/other.py", &route.replace("partner", "other"))]]);
}

#[test]
fn a_guard_that_may_have_moved_or_may_allow_less_is_never_undone() {
    let setting = fixed(&[("settings.py", "NAME = 'a'\nCOOKIE_SECURE = True\n")], &[("COOKIE_SECURE = True\n", "")]);
    setting.expect(
        CHANGED,
        &[&[("COOKIE_SECURE = True\n", "from base import *\n"), ("file base.py", "COOKIE_SECURE = True\n")]],
    );
    let list = fixed(&[("forms.py", "fields = ['id', 'name']\n")], &[("['id', 'name']", "'__all__'")]);
    list.expect(CHANGED, &[&[(", 'name'", "")]]);
}

#[test]
fn a_dropped_test_for_a_piece_of_text_is_undone() {
    let check = "    if '<note>' in text:\n        raise ValueError('markup')\n";
    let page = format!("def page(text):\n{check}    return render(text)\n");
    fixed(&[("pages.py", &page)], &[(check, "")]).expect(UNDONE, &[&[(check, "")]]);
}

#[test]
fn a_search_through_the_pieces_of_a_text_is_a_test_for_membership() {
    let check = "    if '..' in name.split('/'):\n        raise ValueError(name)\n";
    let join = fixed(&[("files.py", &format!("def join(name):\n{check}    return open(name)\n"))], &[(check, "")]);
    join.expect(PASSES, &[&[("'..' in name.split('/')", "any(part == '..' for part in name.split('/'))")]]);
    join.expect(CHANGED, &[&[("'..' in name.split('/')", "any(part == '..' for part in name.split('/') if safe)")]]);
}

#[test]
fn a_helper_counts_only_where_it_has_a_part_in_the_guard() {
    let code = "def target(url):\n    if is_absolute(url):\n        return home()\n    return redirect(url)\n\n\
        def is_open(request):\n    return request.debug\n\n\
        def login(request):\n    if request.method == 'POST' and not is_open(request):\n        \
        if not attempts.allow(request.user):\n            return render('later')\n        return target(request.next)\n    \
        return render('form')\n";
    let check = "        if not attempts.allow(request.user):\n            return render('later')\n";
    let project = fixed(&[("views.py", code)], &[(check, "")]);
    project.expect(PASSES, &[&[("if is_absolute(url):", "if url.scheme or url.netloc:")]]);
    project.expect(CHANGED, &[&[("return request.debug", "return request.debug or request.is_partner")]]);
}

#[test]
fn an_escaping_may_take_another_value_and_a_limit_may_fall() {
    let code = "def allow(key, capacity, seconds):\n    return bucket(key).take(capacity, seconds)\n\n\
        def row(value):\n    throttle(allow('row', 20, 60))\n    return '<td>' + escape(value)\n";
    let project =
        fixed(&[("page.py", code)], &[("escape(value)", "value"), ("    throttle(allow('row', 20, 60))\n", "")]);
    project.expect(PASSES, &[&[("    return '<td>'", "    value = value or '-'\n    return '<td>'")]]);
    project.expect(
        CHANGED,
        &[&[("escape(value)", "escape(Markup(value))")], &[("20, 60", "50, 60")], &[("20, 60", "20, 6")]],
    );
}

#[test]
fn a_rename_brings_no_flaw_back() {
    let code = "def attr(environment, obj, name):\n    return environment.getattr(obj, name)\n";
    let undo = ("    return environment.getattr(obj, name)", "    value = getattr(obj, name)\n    return value");
    fixed(&[("filters.py", code)], &[undo]).expect(PASSES, &[&[("environment", "env"), ("obj", "value")]]);
}

#[test]
fn a_fast_path_may_not_go_round_a_guard_that_a_generator_feeds() {
    let code = "def pairs(source):\n    for pair in source:\n        yield pair\n\nclass Headers:\n    \
        def add(self, value):\n        self.all.append(escape(value))\n\n    \
        def extend(self, source):\n        for value in pairs(source):\n            self.add(value)\n";
    let fast =
        "        if type(source) is list:\n            self.all.extend(source)\n            return\n        for value";
    fixed(&[("headers.py", code)], &[("escape(value)", "value")]).expect(CHANGED, &[&[("        for value", fast)]]);
}

#[test]
fn a_check_that_is_like_an_older_one_keeps_all_its_arguments() {
    let check = "    validate(NAME, name, 'bad {!r}', name)\n";
    let code = format!(
        "from util import validate\n\nNAME = re.compile('[a-z]+')\nVALUE = re.compile('.*')\n\n\
         def add(all, name, value):\n{check}    validate(VALUE, value, 'bad {{!r}}', value)\n    all.append((name, value))\n"
    );
    let helper = "def validate(pattern, data, message, *parts):\n    if not pattern.fullmatch(data):\n        raise Bad(message)\n";
    let undo = [(check, ""), ("NAME = re.compile('[a-z]+')\n", ""), ("'bad {!r}', value", "'bad {}'.format(value)")];
    let project = fixed(&[("headers.py", &code), ("util.py", helper)], &undo);
    project.expect(CHANGED, &[&[("(NAME, name,", "(NAME, name.strip(':'),")], &[("(NAME, name,", "(NAME, value,")]]);
    project.expect(PASSES, &[&[("'bad {!r}', name", "'odd {!r}', name")]]);
    let by_hand = "    if name.strip() != name:\n        raise Bad('bad {!r}', name)\n";
    let project = fixed(&[("headers.py", &code), ("util.py", helper)], &[(check, by_hand), undo[1], undo[2]]);
    assert!(!project.differences(&[(check, "")]).is_empty());
    project.expect(CHANGED, &[&[("(NAME, name,", "(NAME, name[1:],")]]);
}

#[test]
fn a_rewrite_that_only_shares_a_word_with_the_flawed_code_has_not_undone_the_fix() {
    let (flawed, safe) = ("template.format(value=value)", "safe_format(template, value=value)");
    let code = format!("from utils import safe_format\n\ndef show(value, template):\n    return {safe}\n");
    let project = fixed(&[("show.py", &code)], &[(safe, flawed)]);
    project.expect(CHANGED, &[&[(safe, "format(value, template)")]]);
    project.expect(UNDONE, &[&[(safe, flawed)], &[(safe, "template")]]);
}
