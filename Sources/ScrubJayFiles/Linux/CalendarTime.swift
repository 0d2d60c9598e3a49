import Glibc

/// A time in UTC as year, month, day, hour, minute and second.
///
/// The calendar is the Gregorian one for all years, as in property lists. Foundation's turns Julian before 1582.
package enum CalendarTime {
    package static func fields(secondsSince1970: Int) -> [Int] {
        var parts = tm()
        var seconds = secondsSince1970
        gmtime_r(&seconds, &parts)
        return [parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec].map(
            Int.init)
    }

    /// Nil unless there are six fields.
    package static func secondsSince1970(_ fields: [UInt16]) -> Int? {
        guard fields.count == 6 else { return nil }
        var parts = tm()
        parts.tm_year = Int32(fields[0]) - 1900
        parts.tm_mon = Int32(fields[1]) - 1
        parts.tm_mday = Int32(fields[2])
        parts.tm_hour = Int32(fields[3])
        parts.tm_min = Int32(fields[4])
        parts.tm_sec = Int32(fields[5])
        return timegm(&parts)
    }
}
