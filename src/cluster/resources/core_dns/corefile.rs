//! Edits a Corefile in a way that can be undone, and leaves every other line as it is. It is pure.

use crate::topology::layout::provisioning::CoreDns;

const BEGIN: &str = "# kind-config: begin";
const END: &str = "# kind-config: end";
/// The start of the comment that keeps the `forward` line which we replaced.
const REPLACED: &str = "# kind-config: the next line was ";
const INDENT: &str = "    ";

/// Returns the Corefile with these settings in place of any earlier ones, or `None` if it has no block for the root zone.
pub(super) fn edited(corefile: &str, settings: &CoreDns) -> Option<String> {
    let mut lines = without_edits(corefile);
    if !settings.is_empty() {
        let start = lines
            .iter()
            .position(|line| matches!(words(line)[..], ["." | ".:53", "{"]))?;
        let mut block = Vec::new();
        if !settings.hosts.is_empty() {
            block.push("hosts {".to_owned());
            block.extend(
                settings
                    .hosts
                    .iter()
                    .map(|(name, address)| format!("{INDENT}{address} {name}")),
            );
            block.extend([format!("{INDENT}fallthrough"), "}".into()]);
        }
        block.extend(
            settings
                .extra
                .iter()
                .filter(|line| ![BEGIN, END].contains(&line.trim()))
                .cloned(),
        );
        if !settings.forward.is_empty() {
            let forward = format!("forward . {}", settings.forward.join(" "));
            match lines
                .iter()
                .skip(start)
                .position(|line| words(line).starts_with(&["forward", "."]))
            {
                Some(offset) => replace_line(&mut lines, start + offset, &forward),
                None => block.push(forward),
            }
        }
        let block = [vec![BEGIN.into()], block, vec![END.into()]].concat();
        lines.splice(
            start + 1..=start,
            block.iter().map(|line| format!("{INDENT}{line}")),
        );
    }
    Some(lines.join("\n"))
}

pub(super) fn is_edited(corefile: &str) -> bool {
    corefile.contains(BEGIN)
}

/// Replaces a directive, and keeps the block of options that it may open.
fn replace_line(lines: &mut Vec<String>, index: usize, directive: &str) {
    let brace = if words(&lines[index]).last() == Some(&"{") {
        " {"
    } else {
        ""
    };
    let comment = format!("{INDENT}{REPLACED}{}", lines[index].trim());
    lines.splice(
        index..=index,
        [comment, format!("{INDENT}{directive}{brace}")],
    );
}

fn without_edits(corefile: &str) -> Vec<String> {
    let (mut kept, mut lines) = (Vec::new(), corefile.split('\n'));
    while let Some(line) = lines.next() {
        if line.trim() == BEGIN && lines.clone().any(|later| later.trim() == END) {
            lines.find(|later| later.trim() == END);
        } else if let Some((indent, original)) = line.split_once(REPLACED) {
            kept.push(format!("{indent}{original}"));
            lines.next();
        } else {
            kept.push(line.to_owned());
        }
    }
    kept
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

#[test]
fn an_edit_is_the_same_when_repeated_and_is_undone_by_empty_settings() {
    let original = "a.test:53 {\n    forward . 10.0.0.1\n}\n.:53 {\n    errors\n    forward . /etc/resolv.conf {\n       max_concurrent 1000\n    }\n}\n";
    let settings = CoreDns {
        forward: vec!["1.1.1.1".into(), "8.8.8.8".into()],
        hosts: vec![("db.test".into(), [10, 0, 0, 5].into())],
        extra: vec!["log".into()],
    };
    let once = edited(original, &settings).unwrap();
    assert_eq!(
        once,
        "a.test:53 {
    forward . 10.0.0.1
}
.:53 {
    # kind-config: begin
    hosts {
        10.0.0.5 db.test
        fallthrough
    }
    log
    # kind-config: end
    errors
    # kind-config: the next line was forward . /etc/resolv.conf {
    forward . 1.1.1.1 8.8.8.8 {
       max_concurrent 1000
    }
}
"
    );
    assert_eq!(edited(&once, &settings).unwrap(), once);
    assert_eq!(edited(&once, &CoreDns::default()).unwrap(), original);
    assert_eq!(edited("a.test {\n}\n", &settings), None);
}
