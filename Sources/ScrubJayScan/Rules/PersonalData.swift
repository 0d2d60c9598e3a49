import ScrubJayFiles
import ScrubJayFormats

/// The rules that count only when personal data is asked for.
extension DetectionRule {
    /// Whether its findings count in the names of files too, and have stand-ins that a name can take.
    package var findsAddress: Bool {
        ["ip-address", "device-id", "host-name"].contains(id) && severity == .medium && keyPattern == nil
    }

    /// Whether a finding of this rule leaves no doubt in source code. Outside a shell's scripts, an address may be a version.
    package static func isSure(inCode id: String, isShell: Bool) -> Bool {
        id == "host-name" || (isShell && id == "ip-address")
    }

    /// The names that end in one of these domains.
    ///
    /// - Throws: `usage` for one that is no name.
    static func hostNames(under domains: [String]) throws -> [DetectionRule] {
        let names = try domains.map { domain in
            let name = domain.drop { $0 == "*" || $0 == "." }.split(separator: ".").joined(separator: ".")
            guard (2...253).contains(name.count), name.utf8.allSatisfy({ $0.isAlphanumeric || $0.isAny(of: ".-_") })
            else {
                throw ScrubJayError(
                    .usage, "'\(domain.printable)' is not the name of a domain",
                    hint: "write it as corp.example, in ASCII")
            }
            return name
        }
        // A pattern escapes its dots, and LDAP writes each label apart.
        let whole = names.sorted { $0.count > $1.count }.map {
            $0.split(separator: ".").map { #"\Q\#($0)\E"# }.joined(separator: #"(?:\\{0,2}\.|, ?dc=|%2e)"#)
        }
        let starts = names.flatMap { name in (1..<min(name.count, 22)).map { #"\Q\#(name.prefix($0))\E"# } }
        // A file's name may have a word and a hyphen before a host's name, and those are taken for a part of it.
        let pattern =
            #"(?i)\#(start)(?:[a-z0-9][a-z0-9-]{0,62}+\.){0,12}?(?:\#(whole.joined(separator: "|")))"#
            // In a certificate, the next field's kind looks like a digit.
            + #"(?![a-z2-9]|[01](?![\x00-\x1F\x80-\xFF]))"#
            // netstat cuts a name short to fit 23 columns with its port, and `last` to fit 16.
            + #"|(?<= )(?=(?=[\w.-]+:)[\w.:-]{23} +(?:\S+:\S+ +)?(?-i:[A-Z][A-Z_12]{5,10})\b|[\w.-]{16} (?-i:[A-Z][a-z]{2} ){2})(?:[a-z0-9-]++\.)+?"#
            + #"(?:\#(starts.joined(separator: "|")))(?=:\w+ | )"#
        return names.isEmpty
            ? [] : [DetectionRule(id: "host-name", severity: .medium, fix: maskFix, pattern: pattern, keyPattern: nil)]
    }

    static let morePersonalData: [DetectionRule] = [version6] + patterns

    /// Where a word begins. That may be straight after an escape, and never inside one.
    private static let start: String =
        #"(?:(?<![A-Za-z0-9])(?!(?<=\\)[nrtu]|(?<=#)01[125]|(?<=%)[0-7][0-9A-Fa-f]|(?<=\x1b\[|033\[|\\e\[|1[bB]\[|\d;)[\d;]{1,9}m)|(?<=\[\dm|[\[;]\d\dm|\\[nrt]|%[0-7][0-9A-Fa-f]|\\u00[0-9a-fA-F]{2}|#01[125]))"#
    private static let octet: String = #"(?:25[0-5]|2[0-4]\d|1?\d?\d)"#
    private static let maskFix: String = "mask it with 'sanitize --mask', or wipe the file"
    private static let version6: DetectionRule = DetectionRule(
        "ip-address", .medium, .version6, fix: maskFix,
        pattern:
            #"(?=[23fF])\#(start)(?<!\b[0-9a-fA-F]{4}:|::)[23fF][0-9a-fA-F]{3}:(?:[0-9a-fA-F]{0,4}:){1,6}[0-9a-fA-F]{0,4}(?<!\w:)(?![A-Za-z0-9])"#
    )
    private static let patterns: [DetectionRule] = [
        ("phone-number", nil, #"(?<![\w+.:/-])(?:\+[1-9](?:[ .()-]{0,2}\d){9,14}|\(\d{3}\) ?\d{3}-\d{4})(?![\w:])"#),
        (
            "phone-number", "(?i)phone(?:_?n(?:umber|o))?$|mobile(?:_?number)?$|msisdn",
            #"^(?!\+)\(?\d(?:[ .()-]{0,2}\d){6,14}$"#
        ),
        ("place", nil, #"(?<![\w.])-?\d{1,2}\.\d{4,16}, ?-?\d{1,3}\.\d{4,16}(?![\w.]|, ?-?\d)"#),
        ("place", "(?:^|[^a-zA-Y]|(?=L))(?i:lat|latitude|lon|lng|longitude)$", #"^-?\d{1,3}\.\d{3}"#),
        (
            "postal-address",
            "(?i)street(?:_?(?:name|address))?$|address_?(?:line_?)?[12]$|(?:home|postal|billing|shipping)_?address$|post(?:al)?_?code$|zip_?code$",
            #"\w{3}"#
        ),
        ("postal-address", "(?i)address$", #"\d{1,5}\w? \w{2}|\w{3}\.? \d{1,5}\b"#),
        (
            "ip-address", nil,
            #"(?=\d)\#(start)(?<!\.)(?:(?:\#(octet)\.){2}(?!\d+\.(?:0|10|127|22[4-9]|2[3-5]\d)\.|168\.192\.|254\.169\.|(?:1[6-9]|2\d|3[01])\.172\.)(?:\#(octet)\.){2}(?i:in-addr\.arpa)|"#
                + #"(?<!ersion "|ersion: |ersion |ersion=|ersion":"|ersion": "|"ver":"|"ver": "|ernel |irmware: |jdk-)(?!\d+\.0\.0\.0|(?<=Linux )[3-7]\.|(?<=\w/|[Jj]ava |jdk |JDK )\d+\.0\.|(?:0|10|127|22[4-9]|2[3-5]\d|192\.168|169\.254|172\.(?:1[6-9]|2\d|3[01])|\d\.\d)\.)"#
                + #"(?:\#(octet)\.){3}\#(octet)(?![A-Za-z0-9]|-\d{1,2}(?!\d|\.)|(?i:\.in-addr\.arpa)|\.\d(?!\d{1,4}(?![\w.]))))"#
        ),
        // netstat puts a colon and the port straight after an address, and cuts a long one short.
        (
            "ip-address", nil,
            #"(?=[23])(?<= )(?!\d{4}:\d\d:|2001:db8:)(?:[23][0-9a-f]{3}(?::[0-9a-f]{1,4}){1,6}::(?=:\w{1,8} )"#
                + #"|(?=[\w:]{23} )[23][0-9a-f]{3}(?::[0-9a-f]{1,4}){2,5}(?=:\w{2,8} ))"#
        ),
        // Clouds name a machine for its address.
        (
            "ip-address", nil,
            #"(?<=\bec2-|\bip-|\bstatic[.-]|\bhost-|\bpool-|\bcpe-|\bc-)(?!(?:10|127|2[45]\d|192-168|172-(?:1[6-9]|2\d|3[01]))-)(?:\#(octet)-){3}\#(octet)(?![0-9])"#
        ),
        // A firewall's two addresses, DHCP's, PXE's and InfiniBand's, an interface's name, a bridge's id, and Cisco's spelling.
        (
            "device-id", nil,
            #"(?<=MAC=|infiniband |brd )[0-9a-f]{2}(?::[0-9a-f]{2}){13,19}+|(?<![\w:-])01(?!.02.00.00)(?:(?::[0-9a-f]{2}){6}|(?:-[0-9a-f]{2}){6})(?![\w:]|-\w\w\b)"#
                + #"|(?<=\benx|\bwlx|\b8000\.)(?!020000)[0-9a-f]{12}\b|(?<![\w.])(?!0200\.00)(?=[\d.]{0,13}[a-f])[0-9a-f]{4}\.[0-9a-f]{4}\.[0-9a-f]{4}(?![\w.])"#
        ),
        // BSD's arp leaves out leading zeros.
        ("device-id", nil, #"(?<=\) at )(?=(?:\w\w:){0,5}\w\b)[0-9a-f]{1,2}(?::[0-9a-f]{1,2}){5}(?= on )"#),
        ("device-id", nil, #"(?<=Machine ID: |Serial Number: )(?=[A-Za-z-]{0,63}\d)[\w-]{6,64}+(?![:\w])"#),
        (
            "device-id", nil,
            #"(?:(?<![A-Za-z0-9]|\b[0-9A-Fa-f]{2}[:-])|(?<=#01[125]|\\[nt]))(?!0[02].00.00|(?i:ff.ff.ff))[0-9A-Fa-f]{2}([:-])(?:[0-9A-Fa-f]{2}\1){4}[0-9A-Fa-f]{2}(?![A-Za-z0-9]|[:-][0-9A-Fa-f]{2}\b)"#
        ),
        (
            "device-id",
            "(?i)imei|udid|idf[av]|iccid|imsi|identifierForVendor|(?:device|advertising|android)_?(?:id|identifier|uuid)$|serial_?number$",
            #"^(?![0-]+$)[\w-]{8,64}$"#
        ),
        // Apple's. A shop's vendors and a processor's have ids too.
        ("device-id", "(?i)vendor_?(?:id|identifier|uuid)$", #"^(?![0-]+$)[0-9A-Fa-f-]{36}$"#),
    ].map { (id: String, key: String?, pattern: String) in
        DetectionRule(
            id: id, severity: .medium, fix: maskFix, pattern: pattern, keyPattern: key)
    }
}
