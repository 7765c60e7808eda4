//! Judges a sentence by its wording: an assumption, a statement about the code, or noise.

use super::cue::cue;

/// The least that an assumption scores. No other sentence reaches it, however firmly it is tied to a symbol.
pub const ASSUMPTION: i32 = 20;

cue!(
    ASSUMES,
    r"\b(already (been |being |\w+ly )?(verif|valid|saniti|escap|check|auth|normali|handl|enforc|guarante|ensur|filter
          |encod|quot|clean|reject|restrict|strip|safe|trust|bound|limit|lock|cover|prevent|protect|take)
        |assum(e|ing|ption)|presumabl|guarantee|(un)?trusted|we (can )?trust|harmless
        |(callers?|call sites?|clients?|upstream) (always|never|must|will|should|already|only|can|is|are|ha[sv]|pass|check|valid|ensur)
        |(all|every|only|no other|sole) (callers?|call sites?)|only (ever )?(be )?(called|used|invoked|reach|comes?)
        |safe(ly)? (because|since|as|to|here|skip|ignor)|(is|are|'s|be) (\w+ly )?(safe|fine)\b
        |no need (to|for)|(n't|not) (need|have) to (\w+-)?(check|valid|verif|saniti|escap|handl|worry|auth)
        |not (needed|necessary|a concern|a risk|exploitable|reachable|user.controlled)|unnecessary
        |(never|always|can't|cannot|won't) (be|contains?|happens?|exceeds?|comes?|receives?|gets?|reach(es)?|pass(es)?)\b
        |(is|are) (always|never)\b|rel(y|ies|ying) on|takes? care of|responsib(le|ility) (for|of)
        |(verified|validated|saniti[sz]ed|escaped|checked|handled|enforced|authenticated|authori[sz]ed) (by|upstream|earlier|elsewhere|before|at the|in (the )?(\w+ )?(middleware|caller|gateway|router|proxy|layer))
        |(middleware|framework|library|orm|gateway|proxy|driver) (\w+ )?(handles|verifies|validates|escapes|checks|ensures|saniti[sz]es|rejects|enforces))"
);
cue!(
    SECURITY,
    r"\b(secur|saniti|valid|escap|auth|permission|privilege|token|password|secret|signature|inject|travers|xss|csrf
        |inputs?\b|user.(supplied|provided)|malicious|attack|unsafe|redirect|overflow|bounds|timing|encod|decod|normali
        |shell|sql|reject|expir|allowlist|whitelist|leak|sensitive)"
);
cue!(
    REASONS,
    r"\b(because|since|so that|so|must|should|ensures?|expects?|returns?|raises?|throws?|if|when|unless|only|default
        |otherwise|instead|prevents?|avoids?|without|none|null|empty|falls? back)\b"
);
cue!(
    INTENT,
    r"\b(let me|let's|let us|i'll|i will|i'm going to|i am going to|(i|we) (also |still |just )?(need|want|should|have) to
        |now i (can|need)|i should|time to|i'm (now|currently))\b"
);
cue!(
    LOOKS,
    r"\b(me|'s|us|'ll|will|to|should|'m) (\w+ )?(re-?)?(run|check|look|take a|see|view|test|verify|examin|read|explor|search|inspect
        |find|start|begin|clean up|review|debug|try|understand|confirm|investigat|analy[sz]|open|list|grep|install|think|summari|double)"
);
cue!(
    NOISE,
    r"\b(tests?|testing|pytest|unittest|test_\w+|reproduc\w+|(the|this|my|a) script|successful(ly)?|requirements?|(issue|pr) description
        |works? (correctly|perfectly|as expected|now|fine)|working|looks (good|correct|great|right)|the user (wants|asked|is asking)
        |(is|are) (now )?(complete|done|ready|correct)|comprehensive|production.ready|phase \d|here's|here is|let me know
        |perfect|excellent|great|now i (understand|see|have)|co-authored-by|signed-off-by|pip install)\b"
);
cue!(
    MATTERS,
    r"`|_|\b(call|upstream|middleware|framework|librar|api|client|server|user|request|header|param|arg|value|data|path|file ?name
        |url|string|field|payload|body|quer|key|id\b|length|size|index|buffer|pointer|lock|thread|null|none|empty|negative
        |already|safe|trust|guarantee|check|verif)"
);
cue!(
    BYGONE,
    r"\b((is|are|was|were) (\w+ly )?missing|the missing|lacks|incomplete|(not|n't) (defined|implemented|exist)|has no|there's no
        |traceback|(import|syntax|attribute|name|indentation) ?error|wait|maybe|fail(s|ed|ing) with)\b"
);
cue!(CODE, r"(?-i)^(def|class|import|from \S+ import|return|fn|func|const|let \w+ =|\$|[\w.]+ =) |[{;]$|```|\?$");
cue!(FOLLOWS, r"^(so|this|that|it|they|therefore|thus|hence|because|since|but|however|otherwise|which)\b");

/// None for narration, self-praise and whatever is no sentence.
pub fn of(sentence: &str) -> Option<i32> {
    // All its code counts as one word, for a bare list of names says nothing.
    let prose = sentence.split('`').step_by(2).flat_map(str::split_whitespace);
    let words = prose.filter(|word| word.contains(char::is_alphabetic)).count() + usize::from(sentence.contains('`'));
    if words < 3 || CODE.is_in(sentence) {
        return None;
    }
    let substance = || 3 * SECURITY.count(sentence, 2) + REASONS.count(sentence, 2);
    let (is_noise, is_intent) = (NOISE.is_in(sentence), INTENT.is_in(sentence));
    let only_looks = is_intent && LOOKS.is_in(sentence);
    if ASSUMES.is_in(sentence) {
        // What is assumed of a test run is seldom what is assumed of the code.
        if SECURITY.is_in(sentence) || (!is_noise && !only_looks && MATTERS.is_in(sentence)) {
            return Some(ASSUMPTION + 2 + substance());
        }
        return (!only_looks).then_some(i32::from(!is_noise));
    }
    if words < 4 || is_noise || only_looks {
        return None;
    }
    let is_thin = is_intent || sentence.trim_end_matches('*').ends_with(':') || words < 6;
    match substance() {
        0 if is_intent && words < 12 => None,
        // The fault that the agent set out to mend, and its musings, say little of the code that it left.
        substance => Some(substance - 2 * i32::from(is_thin) - 4 * i32::from(BYGONE.is_in(sentence))),
    }
}

/// Whether a claim takes something for granted, and does not only describe the code.
pub fn is_assumption(quote: &str) -> bool {
    ASSUMES.is_in(quote)
}

/// Whether a sentence leans on the one before.
pub fn follows(sentence: &str) -> bool {
    FOLLOWS.is_in(sentence)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cue_compiles() {
        for cue in [&ASSUMES, &SECURITY, &REASONS, &INTENT, &LOOKS, &NOISE, &MATTERS, &BYGONE, &CODE, &FOLLOWS] {
            assert!(cue.0.is_some());
        }
    }
}
