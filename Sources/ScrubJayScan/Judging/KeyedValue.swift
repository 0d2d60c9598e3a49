/// A value under a key that a rule matches, with all that is known around it.
struct KeyedValue: Sendable {
    let shape: Shape
    let check: DetectionRule.Check
    let key: KeyTraits
    let setting: Setting
    let genre: Genre

    var isQuoted: Bool {
        switch setting {
        case .text(let isQuoted, _), .unsigned(let isQuoted, _): isQuoted
        case .literal, .listed: true
        case .parsed, .cookie, .argument, .cell, .prose, .told, .setApart, .nearby: false
        }
    }

    /// Whether the two may only happen to stand side by side, as in a comment.
    var isLoose: Bool {
        switch setting {
        case .text(_, let isDoubtful): isDoubtful
        case .unsigned(_, let standing): standing == .doubtful
        case .parsed, .cookie, .literal, .listed, .argument, .cell, .prose, .told, .setApart, .nearby: false
        }
    }

    var isInText: Bool { if case .text = setting { true } else { false } }
    var isUnsigned: Bool { if case .unsigned = setting { true } else { false } }
    /// Whether its key, such as `token` or `auth`, often holds what is no secret.
    var hasVagueKey: Bool { check == .looseCredential }

    /// The list that judges it.
    var trials: [Trial<KeyedValue>] {
        switch setting {
        case .literal: return ReaderTrials.literals
        case .argument: return ReaderTrials.arguments
        case .cell: return ReaderTrials.cells
        case .prose: return ReaderTrials.prose
        case .told: return ReaderTrials.told
        case .listed: return ReaderTrials.lists
        case .setApart: return ReaderTrials.setApart
        case .nearby: return ReaderTrials.nearby
        case .parsed, .cookie, .text, .unsigned: break
        }
        if check == .pin { return ValueTrials.pins }
        if check == .someKey { return ValueTrials.keyVariables }
        if isUnsigned { return ValueTrials.withoutSign }
        if !genre.isData { return ValueTrials.inCode }
        if setting == .cookie { return ValueTrials.cookies }
        if !key.isExact { return ValueTrials.underLongerKey }
        return check == .password ? ValueTrials.passwords : ValueTrials.credentials
    }
}

extension DetectionRule {
    /// The severity of a value under a key that this rule matched.
    func severity(ofValue text: Text, under key: KeyTraits, setting: Setting, genre: Genre) -> Severity? {
        guard text.count >= (check == .someKey ? (genre == .configuration ? 16 : 24) : 3) else { return nil }
        let shape = Shape(text.dropFirst(Shape.lengthOfScheme(text)))
        guard shape.count >= (check == .pin ? 3 : 4) else { return nil }
        guard !shape.isReference, !shape.isLabel, !shape.isPlaceholder else { return nil }
        guard !shape.isRoute || (genre.isData && !key.namesAction) else { return nil }
        guard (check != .looseCredential && key.isExact) || !shape.isPattern else { return nil }
        // Menus and manuals have mnemonics too.
        guard !key.isMnemonic || !(1...4).contains(shape.spaces) else { return nil }
        // Java's messages have escapes for their letters.
        let mayHaveCaptions = genre == .localized || (genre == .illustration && shape.bytes.holds(#"\u"#.utf8))
        guard !mayHaveCaptions || !shape.mayBeCaption else { return nil }
        let meansPassword = key.isPass && (genre.configures || setting.isRead) && check != .pin && check != .someKey
        let value = KeyedValue(
            shape: shape, check: meansPassword ? .password : check, key: key, setting: setting, genre: genre)
        guard let rated = value.trials.severity(of: value, ifSure: severity) else { return nil }
        // Where no reader has said that the two belong together, more is asked.
        guard value.isInText, genre.isData, check != .pin, check != .someKey else { return rated }
        return ValueTrials.inText.severity(of: value, ifSure: rated)
    }
}
