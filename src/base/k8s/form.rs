//! Checks a value against its form in the tables of `src/base/data`. A form is a name from
//! [`SYNTAXES`], a range such as `0..100` or `1s..`, `one of a, b`, or `known SET` for a set in
//! `choices.tsv`. Several may be joined with ` or `.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;

use super::fields::seconds;
use super::{Quantity, Version, is_dns_subdomain, is_repository, support};
use crate::base::diagnostic::{Code, Fix};

/// The reason why a value does not match its form.
pub(crate) struct Mismatch {
    pub code: Code,
    /// The expected form, in words.
    pub wanted: String,
    pub fix: Fix,
    /// Whether another Kubernetes release may accept the value.
    pub is_by_release: bool,
}

/// A form's name, what it is in words, and its test.
type ValueSyntax = (&'static str, &'static str, fn(&str) -> bool);

const SYNTAXES: [ValueSyntax; 20] = [
    ("boolean", "true or false", |text| {
        go_boolean(text).is_some()
    }),
    ("int32", "a whole number", |text| {
        go_integer(text).is_some_and(|number| i32::try_from(number).is_ok())
    }),
    ("integer", "a whole number", |text| {
        go_integer(text).is_some()
    }),
    ("number", "a number", |text| {
        text.parse::<f64>().is_ok() || go_integer(text).is_some()
    }),
    ("duration", "a duration such as 30s or 1h30m", |text| {
        seconds(text).is_some()
    }),
    ("quantity", "a quantity such as 500m or 1Gi", is_amount),
    (
        "threshold",
        "a quantity such as 100Mi, or a percentage",
        is_threshold,
    ),
    ("address", "an IP address", |text| {
        text.trim().parse::<IpAddr>().is_ok()
    }),
    ("address and port", "one with a port", |text| {
        text.parse::<SocketAddr>().is_ok()
    }),
    ("subnet", "a subnet such as 10.96.0.0/16", |text| {
        text.trim().parse::<IpNet>().is_ok()
    }),
    (
        "port range",
        "a range of ports such as 30000-32767",
        is_port_range,
    ),
    (
        "host",
        "a host name or an address, with a port at most",
        is_host,
    ),
    ("URL", "a URL such as http://127.0.0.1:2381", |text| {
        text.contains("://") || text.starts_with("unix")
    }),
    ("https URL", "a URL that starts with https://", |text| {
        text.to_lowercase().starts_with("https://")
    }),
    ("absolute path", "an absolute path", |text| {
        text.starts_with('/')
    }),
    (
        "repository",
        "a registry and a path in lower case, with no scheme",
        is_repository,
    ),
    ("pair", "written `key=value`", |text| text.contains('=')),
    ("limit", "written `signal<amount`", |text| {
        text.contains('<')
    }),
    ("CPUs", "a list of CPUs such as 0,2-3", is_cpu_list),
    (
        "namespaced sysctl",
        "one of net.*, kernel.shm*, kernel.msg*, kernel.sem and fs.mqueue.*",
        |text| {
            [
                "net.",
                "kernel.shm",
                "kernel.msg",
                "kernel.sem",
                "fs.mqueue.",
                "kernel.domainname",
                "user.",
            ]
            .iter()
            .any(|start| text.replace('/', ".").starts_with(start))
        },
    ),
];

pub(crate) fn mismatch(form: &str, text: &str, kubernetes: Version) -> Option<Mismatch> {
    let mut combined: Option<Mismatch> = None;
    for alternative in form.split(" or ") {
        // A value that fits any one alternative is fine.
        let mismatch = check_alternative(alternative, text, kubernetes)?;
        match &mut combined {
            Some(first) => first.wanted = format!("{} or {}", first.wanted, mismatch.wanted),
            None => combined = Some(mismatch),
        }
    }
    combined
}

fn check_alternative(form: &str, text: &str, kubernetes: Version) -> Option<Mismatch> {
    let mismatch = |code, wanted: &str, fix: Option<Fix>| {
        let fix = fix.unwrap_or("correct the value".into());
        Some(Mismatch {
            code,
            wanted: wanted.into(),
            fix,
            is_by_release: false,
        })
    };
    if let Some(set) = form.strip_prefix("known ") {
        return check_choice(set, text, kubernetes);
    }
    if let Some(words) = form.strip_prefix("one of ") {
        if words.split(", ").any(|word| word == text) {
            return None;
        }
        return mismatch(
            Code::UnknownChoice,
            form,
            Fix::of_typo(text, words.split(", ")),
        );
    }
    if let Some((least, most)) = form.split_once("..") {
        let is_duration = least.ends_with(char::is_alphabetic);
        let read = if is_duration { seconds } else { magnitude };
        let wanted = match most {
            "" => format!("{least} or more"),
            _ if most == least => least.into(),
            _ => format!("from {least} to {most}"),
        };
        let Some(value) = read(text) else {
            let syntax = if is_duration { "duration" } else { "number" };
            return check_alternative(syntax, text, kubernetes);
        };
        if read(least).is_none_or(|least| least <= value)
            && read(most).is_none_or(|most| value <= most)
        {
            return None;
        }
        return mismatch(Code::OutOfRange, &wanted, None);
    }
    let (_, wanted, fits) = SYNTAXES.iter().find(|(name, ..)| *name == form)?;
    if fits(text) {
        None
    } else {
        mismatch(Code::MalformedValue, wanted, suggest_fix(form, text))
    }
}

fn suggest_fix(form: &str, text: &str) -> Option<Fix> {
    if text.contains('$') {
        return Some("nothing expands `$NAME` here; in a topology, `${NAME}` is a variable".into());
    }
    let meant = match (form, text.to_lowercase().as_str()) {
        (_, "") => return Some("give it a value, or remove it".into()),
        ("boolean", "yes" | "y" | "on" | "enabled") => "true".into(),
        ("boolean", "no" | "n" | "off" | "disabled") => "false".into(),
        ("limit", _) => text.replacen('=', "<", 1),
        ("port range", _) => text.replacen(':', "-", 1),
        ("repository" | "host", _) => text
            .trim_start_matches("https://")
            .trim_start_matches("http://")
            .trim_end_matches('/')
            .into(),
        _ => return None,
    };
    let (_, _, fits) = SYNTAXES.iter().find(|(name, ..)| *name == form)?;
    if fits(&meant) {
        Some(Fix::write(text, &meant))
    } else {
        None
    }
}

fn check_choice(set: &str, text: &str, kubernetes: Version) -> Option<Mismatch> {
    let word = match set {
        "controller" if text == "*" => return None,
        "controller" => text.strip_prefix('-').unwrap_or(text),
        _ => text,
    };
    let choices = support::choices(set);
    let current = choices
        .iter()
        .filter(|(_, lifetime)| lifetime.may_include(kubernetes))
        .map(|(word, _)| *word);
    let lifetime = choices
        .iter()
        .find(|(each, _)| *each == word)
        .map(|(_, lifetime)| *lifetime);
    let fix = match lifetime {
        Some(lifetime) if lifetime.may_include(kubernetes) => return None,
        Some(lifetime) => match lifetime.last.filter(|last| *last < kubernetes) {
            Some(last) => format!("remove it; {last} is the last release known to have it").into(),
            None => format!("remove it, or use Kubernetes {} or later", lifetime.first?).into(),
        },
        None if set == "kubeadm gate" && support::gate(word).is_some() => {
            "only kubeadm's own gates go here; move it to the top-level `featureGates`".into()
        }
        None => {
            let current: Vec<&str> = current.collect();
            if let Some(in_full) = current
                .iter()
                .find(|each| each.rsplit('/').next() == Some(word))
            {
                Fix::write(word, in_full)
            } else if let Some(fix) = Fix::of_typo(word, current.iter().copied()) {
                fix
            } else if choices.len() < 10 {
                format!("write one of {}", current.join(", ")).into()
            } else {
                "remove it, or compare it with the program's `--help`".into()
            }
        }
    };
    let a = if set.starts_with('a') { "an" } else { "a" };
    let wanted = format!(
        "{a} {set} that Kubernetes {} has",
        kubernetes.without_patch()
    );
    Some(Mismatch {
        code: Code::UnknownChoice,
        wanted,
        fix,
        is_by_release: true,
    })
}

pub(crate) fn go_boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "t" | "T" | "1" => Some(true),
        "false" | "False" | "FALSE" | "f" | "F" | "0" => Some(false),
        _ => None,
    }
}

/// Parses an integer as Go's `strconv.ParseInt` does with base 0.
pub(crate) fn go_integer(text: &str) -> Option<i64> {
    let unsigned = text
        .strip_prefix(['+', '-'])
        .unwrap_or(text)
        .replace('_', "");
    let (mut radix, mut digits) = (10, unsigned.as_str());
    for (prefix, base) in [("0x", 16), ("0X", 16), ("0b", 2), ("0o", 8), ("0", 8)] {
        if let Some(rest) = unsigned.strip_prefix(prefix)
            && !rest.is_empty()
        {
            (radix, digits) = (base, rest);
            break;
        }
    }
    if digits.starts_with(['+', '-']) {
        return None;
    }
    let value = i64::from_str_radix(digits, radix).ok()?;
    Some(if text.starts_with('-') { -value } else { value })
}

/// Parses a number, or a duration as seconds.
#[expect(clippy::cast_precision_loss)]
pub(crate) fn magnitude(text: &str) -> Option<f64> {
    go_integer(text)
        .map(|number| number as f64)
        .or(text.parse().ok())
        .or(seconds(text))
}

fn is_amount(text: &str) -> bool {
    text.parse::<Quantity>().is_ok()
}

fn is_threshold(text: &str) -> bool {
    match text.strip_suffix('%') {
        Some(percentage) => percentage
            .parse()
            .is_ok_and(|share: f64| (0.0..=100.0).contains(&share)),
        None => is_amount(text),
    }
}

fn is_port_range(text: &str) -> bool {
    let port = |text: &str| text.trim().parse::<u16>().ok();
    match (text.split_once('-'), text.split_once('+')) {
        (Some((low, high)), _) => port(low)
            .zip(port(high))
            .is_some_and(|(low, high)| low <= high),
        (_, Some((low, more))) => port(low)
            .zip(port(more))
            .is_some_and(|(low, more)| low.checked_add(more).is_some()),
        _ => port(text).is_some(),
    }
}

fn is_host(text: &str) -> bool {
    let host = match text.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok_and(|port| port > 0) => {
            host.trim_matches(['[', ']'])
        }
        _ => text,
    };
    is_dns_subdomain(host)
        || [host, text]
            .iter()
            .any(|each| each.parse::<IpAddr>().is_ok())
}

fn is_cpu_list(text: &str) -> bool {
    text.split(',').all(|range| {
        let (low, high) = range.split_once('-').unwrap_or((range, range));
        matches!((low.trim().parse::<u32>(), high.trim().parse::<u32>()), (Ok(low), Ok(high)) if low <= high)
    })
}

#[test]
fn every_form_in_the_tables_refuses_something() {
    let of_flags = super::rows(include_str!("../data/flags.tsv")).map(|[_, _, _, _, form]| form);
    let of_rules = super::rows(include_str!("../data/value-rules.tsv")).map(|[_, _, form]| form);
    for form in of_flags.chain(of_rules).filter(|form| !form.is_empty()) {
        let form = form.rsplit(": ").next().unwrap();
        assert!(mismatch(form, "?", Version::default()).is_some(), "{form}");
        assert!(
            form.strip_prefix("known ")
                .is_none_or(|set| !support::choices(set).is_empty()),
            "{form}"
        );
    }
}
