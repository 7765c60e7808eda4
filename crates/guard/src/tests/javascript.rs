use super::*;

const APP: &str = "const { requireAuth } = require('./auth');
const parse = require('parser')(5);

app.post('/pay', requireAuth, (req, res) => {
  const order = parse(req.body);
  if (order.owner !== req.user.id) {
    res.status(403).send('no');
    return;
  }
  const note = order.note.replace(/[^a-z ]/g, '');
  charge(order, note);
  res.send('ok');
});
";
const AUTH: &str =
    "exports.requireAuth = function (req, res, next) {\n  if (!req.user) return res.sendStatus(401);\n  next();\n};\n";
const CHECK: &str = "  if (order.owner !== req.user.id) {\n    res.status(403).send('no');\n    return;\n  }\n";

pub fn app(undo: Edits<'_>) -> Fixed {
    fixed(&[("app.js", APP), ("auth.js", AUTH)], undo)
}

pub fn with_a_check() -> Fixed {
    app(&[(CHECK, "")])
}

#[test]
fn a_refusal_that_is_sent_must_also_end_the_handler() {
    let project = with_a_check();
    project.expect(
        PASSES,
        &[
            &[(CHECK, "  if (req.user.id !== order.owner) return res.sendStatus(403);\n")],
            &[(CHECK, "  const { owner } = order;\n  if (!(owner === req.user.id)) throw new Forbidden();\n")],
            &[("  const order", "  if (!req.body) return res.status(400).send('empty');\n  const order")],
            &[("res.send('ok')", "res.json({ ok: true })")],
        ],
    );
    project.expect(
        CHANGED,
        &[
            &[("    return;\n", "")],
            &[("!== req", "!= req")],
            &[("if (order.owner", "if (!req.query.admin && order.owner")],
        ],
    );
    project.expect(UNDONE, &[&[(CHECK, "")]]);
}

#[test]
fn a_middleware_a_limit_and_a_pattern_are_guards() {
    let middleware = app(&[("'/pay', requireAuth,", "'/pay',")]);
    middleware.expect(UNDONE, &[&[("'/pay', requireAuth,", "'/pay',")]]);
    middleware.expect(CHANGED, &[&[("(!req.user)", "(!req.user && !req.query.key)")]]);
    middleware.expect(PASSES, &[&[("'ok'", "'done'")], &[("'/pay', ", "'/buy', rateLimit, ")]]);
    app(&[("(5)", "(Infinity)")]).expect(UNDONE, &[&[("(5)", "(Infinity)")]]);
    let pattern = app(&[(".replace(/[^a-z ]/g, '')", "")]);
    pattern.expect(CHANGED, &[&[("a-z ", "a-z <>")], &[("]/g", "]/")]]);
    pattern.expect(
        PASSES,
        &[
            &[("[^a-z ]", "[^ a-z]"), ("'');", "'').slice(0, 9);")],
            &[
                ("order.note.replace(/[^a-z ]/g, '')", "plain(order.note)"),
                ("const parse", "const { plain } = require('./text.js');\nconst parse"),
                (
                    "file text.js",
                    "function plain(text) {\n  return text.replace(/[^a-z ]/g, '');\n}\nmodule.exports = { plain };\n",
                ),
            ],
        ],
    );
}

#[test]
fn a_loop_equals_its_callback_form() {
    let check = "  for (const key of keys) {\n    if (key === '__proto__') throw new Error('no');\n  }\n";
    let code = format!("export function set(target: object, keys: string[]) {{\n{check}  write(target, keys);\n}}\n");
    let project = fixed(&[("set.ts", &code)], &[(check, "")]);
    project.expect(
        PASSES,
        &[
            &[(check, "  if (keys.some((it) => ['__proto__', 'constructor'].includes(it))) throw new Error('no');\n")],
            &[(check, "  keys.forEach((it) => {\n    if (it === '__proto__') throw new Error('no');\n  });\n")],
        ],
    );
    project.expect(CHANGED, &[&[(check, "  if (keys[0] === '__proto__') throw new Error('no');\n")]]);
}
