//! Checks the pod and service subnets, whose size and overlap kind does not check, and the other
//! network settings.

use std::net::IpAddr;

use ipnet::IpNet;

use super::Subject;
use crate::base::common::IpFamily;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced, quoted};
use crate::base::k8s::{Component, is_dns_subdomain, subnet};

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let pods = subnets("podSubnet", subject, findings);
    let services = subnets("serviceSubnet", subject, findings);
    findings.extend(
        pods.iter()
            .filter_map(|subnet| pod_subnet_size(subnet, subject)),
    );
    findings.extend(services.iter().filter_map(service_subnet_size));
    for pod in &pods {
        for service in services
            .iter()
            .filter(|service| subnet::overlap(pod, service))
        {
            let message = format!(
                "the service subnet {} overlaps the pod subnet {}",
                **service, **pod
            );
            findings.push(
                Finding::warning(Code::InvalidSubnet, service.origin.or(pod.origin), message)
                    .related(pod.origin, "the pod subnet")
                    .help(
                        "choose ranges that do not meet, or traffic to a service may go to a pod",
                    ),
            );
        }
    }
    check_names(subject, findings);
}

/// Returns the subnets of a field of `networking`. If they are malformed or of the wrong family, it
/// reports that and returns none.
fn subnets(field: &str, subject: &Subject<'_>, findings: &mut Findings) -> Vec<Traced<IpNet>> {
    let Some((text, origin)) = subject
        .config
        .cluster
        .at(&["networking", field])
        .and_then(|value| Some((value.as_str()?, value.origin)))
    else {
        return Vec::new();
    };
    let error = |message: String, help: &str| {
        Finding::error(Code::InvalidSubnet, origin, message).help(help)
    };
    let Ok(subnets) = text
        .split(',')
        .map(str::parse)
        .collect::<Result<Vec<IpNet>, _>>()
    else {
        findings.push(error(
            format!("{} is not a subnet", quoted(text)),
            "write it like `10.244.0.0/16`; for dual stack, two with a comma and no space between",
        ));
        return Vec::new();
    };
    let families: Vec<bool> = subnets
        .iter()
        .map(|subnet| subnet.addr().is_ipv4())
        .collect();
    let family = subject.config.networking.family();
    if family == IpFamily::Dual && families.len() == 1 && origin.is_stated() {
        let message = "`dual` wants a subnet of each family, and no second one is added";
        let help = "write both with a comma between, such as `10.244.0.0/16,fd00:10:244::/56`";
        findings.push(Finding::warning(Code::InvalidSubnet, origin, message).help(help));
    }
    let wanted = match (family, &families[..]) {
        (IpFamily::Ipv4, [true])
        | (IpFamily::Ipv6, [false])
        | (IpFamily::Dual, [_] | [true, false] | [false, true]) => {
            return subnets
                .into_iter()
                .map(|subnet| Traced::new(subnet, origin))
                .collect();
        }
        (IpFamily::Ipv4, _) => "ipv4 takes one IPv4 subnet",
        (IpFamily::Ipv6, _) => "ipv6 takes one IPv6 subnet",
        (IpFamily::Dual, _) => "dual takes one subnet of each family",
    };
    findings.push(error(
        format!("{} does not fit the IP family: {wanted}", quoted(text)),
        "change the subnet, or `networking.ipFamily`",
    ));
    Vec::new()
}

fn service_subnet_size(subnet: &Traced<IpNet>) -> Option<Finding> {
    let allowed = if subnet.addr().is_ipv4() {
        12..=28
    } else {
        108..=124
    };
    if allowed.contains(&subnet.prefix_len()) {
        return None;
    }
    let message = format!(
        "kubeadm refuses a service subnet of the size of {}",
        **subnet
    );
    let help = format!(
        "use a prefix from /{} to /{}",
        allowed.start(),
        allowed.end()
    );
    Some(Finding::error(Code::InvalidSubnet, subnet.origin, message).help(help))
}

fn pod_subnet_size(subnet: &Traced<IpNet>, subject: &Subject<'_>) -> Option<Finding> {
    let argument = |name: &str| {
        subject
            .config
            .cluster
            .at(Component::ControllerManager.args_path())?
            .get(name)
    };
    if argument("allocate-node-cidrs").is_some_and(|value| value.as_str() == Some("false")) {
        return None;
    }
    let (flag, default) = subnet::mask_flag(subnet.addr().is_ipv4());
    let family_flag = argument(flag);
    let (mut mask, origin) = match family_flag {
        Some(value) => (
            value.as_str()?.parse().ok()?,
            subnet.origin.or(value.origin),
        ),
        None => (default, subnet.origin),
    };

    if mask
        .checked_sub(subnet.prefix_len())
        .is_none_or(|bits| bits > 16)
    {
        let message = format!(
            "kubeadm refuses the pod subnet {}, of which each node takes a /{mask}",
            **subnet
        );
        return Some(
            Finding::error(Code::InvalidSubnet, origin, message).help(format!(
                "use a prefix from /{} to /{mask}",
                mask.saturating_sub(16)
            )),
        );
    }
    // kubeadm overlooks the flag that names no family, but the controller manager heeds it.
    if family_flag.is_none()
        && let Some(any_family) = argument(subnet::ANY_MASK_FLAG)
    {
        if subject.config.networking.family() == IpFamily::Dual {
            let message =
                "one `node-cidr-mask-size` cannot serve both families of a dual-stack cluster";
            let help = "use `node-cidr-mask-size-ipv4` and `node-cidr-mask-size-ipv6`";
            return Some(
                Finding::warning(Code::InvalidSubnet, any_family.origin, message).help(help),
            );
        }
        mask = any_family.as_str()?.parse().ok()?;
    }
    too_few_node_ranges(subnet, mask, origin, subject)
}

/// Reports a pod subnet that has no /`mask` for some node.
fn too_few_node_ranges(
    subnet: &Traced<IpNet>,
    mask: u8,
    origin: Origin,
    subject: &Subject<'_>,
) -> Option<Finding> {
    let room = mask
        .checked_sub(subnet.prefix_len())
        .map_or(0, |bits| 1_usize << bits.min(16));
    let simulated = subject
        .simulated_pools()
        .iter()
        .flat_map(|pool| pool.nodes.iter().map(|_| pool.name.origin));
    let nodes: Vec<Origin> = subject
        .nodes()
        .iter()
        .map(|node| node.origin)
        .chain(simulated)
        .collect();
    let first_without = *nodes.get(room)?;
    let message = format!(
        "the pod subnet {} has room for {room} of the {} nodes, since each takes a /{mask}",
        **subnet,
        nodes.len()
    );
    let prefix = u32::from(mask).saturating_sub(nodes.len().next_power_of_two().ilog2());
    // kind succeeds all the same, but kindnet never makes the other nodes Ready.
    let breaks_promise = subject.is_topology()
        && subnet.origin.is_stated()
        && subject.config.networking.has_default_cni();
    Some(
        Finding::error(Code::InvalidSubnet, origin.or(first_without), message)
            .fatal_if(breaks_promise || !subject.simulated_pools().is_empty())
            .help(format!(
                "set `networking.podSubnet` to a /{prefix} or larger"
            )),
    )
}

fn check_names(subject: &Subject<'_>, findings: &mut Findings) {
    let cluster = subject.config.cluster;
    let mut invalid = |text: &str, origin: Origin, noun: &str, help: &str| {
        findings.push(
            Finding::error(
                Code::InvalidValue,
                origin,
                format!("{} is not a valid {noun}", quoted(text)),
            )
            .help(help),
        );
    };
    if let Some(address) = &subject.config.networking.api_server_address
        && address.parse::<IpAddr>().is_err()
    {
        invalid(
            address,
            address.origin,
            "IP address",
            "write an address such as `127.0.0.1`; host names go in `certSANs`",
        );
    }
    if let Some((domain, origin)) = cluster
        .at(&["networking", "dnsDomain"])
        .and_then(|domain| Some((domain.as_str()?, domain.origin)))
        && !domain.is_empty()
        && !is_dns_subdomain(domain)
    {
        invalid(
            domain,
            origin,
            "DNS domain",
            "write it in lower case, like `cluster.local`",
        );
    }
    let names = cluster
        .at(&["apiServer", "certSANs"])
        .into_iter()
        .flat_map(|names| names.items());
    for (name, origin) in names
        .filter(|name| name.origin.is_stated())
        .filter_map(|name| Some((name.as_str()?, name.origin)))
    {
        if name.parse::<IpAddr>().is_err()
            && !is_dns_subdomain(&name.strip_prefix("*.").unwrap_or(name).to_lowercase())
        {
            invalid(
                name,
                origin,
                "name for a certificate",
                "write a host name or an IP address, with no scheme or port",
            );
        }
    }
}
