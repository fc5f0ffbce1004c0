"""The UCI table's 30 features in plain words, after the rules that its authors publish with it."""

from phishtree.table.typed import Column

TARGET = "Result"
CLASS_NAMES = {-1: "phishing", 1: "legitimate"}


def _feature(name: str, description: str, *meanings: str, values: tuple[int, ...] = ()) -> Column:
    """Meanings run from -1 (phishing-like), through 0 (suspicious) if there are three, to 1 (legitimate-like)."""
    values = values or ((-1, 0, 1) if len(meanings) == 3 else (-1, 1))
    return Column(name, "categorical", values, description, meanings)


# The names are the table's own, misspellings included.
FEATURES = (
    _feature("having_IP_Address", "How the link names its host", "IP address", "domain name"),
    _feature("URL_Length", "Length of the link", "over 75 characters", "54 to 75 characters", "under 54 characters"),
    _feature("Shortining_Service", "Use of a link shortener", "shortened", "not shortened"),
    _feature("having_At_Symbol", "An @ in the link, which hides the real host", "has an @", "no @"),
    _feature("double_slash_redirecting", "A second // later in the link", "has a second //", "no second //"),
    _feature("Prefix_Suffix", "A hyphen in the domain name", "has a hyphen", "no hyphen"),
    _feature("having_Sub_Domain", "Subdomains other than www", "two or more", "one", "none"),
    _feature(
        "SSLfinal_State",
        "HTTPS and its certificate",
        *("no sound HTTPS", "untrusted issuer", "trusted, a year old"),
    ),
    _feature("Domain_registeration_length", "Time until the domain expires", "a year or less", "over a year"),
    _feature("Favicon", "Where the page's icon comes from", "another domain", "its own domain"),
    _feature("port", "The server's open ports", "unusual", "usual"),
    _feature("HTTPS_token", "The word https inside the host name", "present", "absent"),
    _feature("Request_URL", "Images and media loaded from other domains", "many", "few"),
    _feature("URL_of_Anchor", "Links on the page that lead off the site or nowhere", "over 67%", "31-67%", "under 31%"),
    _feature("Links_in_tags", "Meta, script and link tags that point off the site", "over 81%", "17-81%", "under 17%"),
    _feature("SFH", "Where the page's forms are sent", "nowhere", "another domain", "its own domain"),
    _feature("Submitting_to_email", "A form that mails what is typed into it", "mails it", "does not mail it"),
    _feature("Abnormal_URL", "Whether the host matches its WHOIS record", "does not match", "matches"),
    # The published rule has three levels and the table two, so this reading of 0 and 1 is an inference.
    _feature("Redirect", "Redirects on the way to the page", "at most one", "several", values=(0, 1)),
    _feature("on_mouseover", "A script that rewrites the status bar on hover", "rewrites it", "leaves it alone"),
    _feature("RightClick", "The right mouse button", "disabled", "works"),
    _feature("popUpWidnow", "A pop-up that asks for input", "has one", "has none"),
    _feature("Iframe", "Another page framed inside this one", "has a frame", "no frame"),
    _feature("age_of_domain", "Age of the domain", "under 6 months", "6 months or more"),
    _feature("DNSRecord", "The domain's DNS record", "not found", "found"),
    _feature("web_traffic", "The site's Alexa traffic rank", "unranked", "outside top 100,000", "in top 100,000"),
    _feature("Page_Rank", "The page's PageRank, from 0 to 1", "under 0.2", "0.2 or more"),
    _feature("Google_Index", "Whether Google lists the page", "not listed", "listed"),
    _feature("Links_pointing_to_page", "Links to the page from elsewhere", "none", "one or two", "three or more"),
    _feature("Statistical_report", "The host on lists of the worst phishing hosts", "listed", "not listed"),
)
