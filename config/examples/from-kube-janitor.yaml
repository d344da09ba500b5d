# Replaces a kube-janitor rules file with a ttl of 8h for pods in pr-* namespaces, and 4d for pods without an application label.
rules:
  - name: previews
    match: {namespaces: ["pr-*"]}
    ttl: 8h
  - name: unlabelled
    match: {labels: "!application"}
    exclude: {namespaces: [kube-system]}
    ttl: 4d
