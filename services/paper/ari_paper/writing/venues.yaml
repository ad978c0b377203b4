# Layouts that approximate each venue's page with the standard article class. They are not the venues' own style
# files, and limits change from year to year: read the call for papers before submitting.
- {id: arxiv, name: arXiv preprint, font_size: 11, margins: "margin=1.1in", times: false}
- {id: neurips, name: NeurIPS, page_limit: 9, margins: "textwidth=5.5in,textheight=9in", anonymous: true}
- {id: iclr, name: ICLR, page_limit: 9, margins: "textwidth=5.5in,textheight=9in", anonymous: true}
- {id: icml, name: ICML, page_limit: 8, columns: 2, margins: "textwidth=6.75in,textheight=9in,columnsep=0.25in", anonymous: true}
- {id: acl, name: ACL, page_limit: 8, columns: 2, font_size: 11, paper: a4paper, margins: "margin=2.5cm,columnsep=0.6cm", anonymous: true}
- {id: acm, name: ACM proceedings, page_limit: 10, columns: 2, margins: "margin=0.8in,columnsep=0.33in"}
- {id: ieee, name: IEEE proceedings, page_limit: 8, columns: 2, margins: "margin=0.7in,columnsep=0.25in"}
- {id: sc, name: SC (Supercomputing), page_limit: 10, columns: 2, margins: "margin=0.7in,columnsep=0.25in", anonymous: true}
- {id: icpp, name: ICPP, page_limit: 10, columns: 2, margins: "margin=0.8in,columnsep=0.33in"}
- {id: isc, name: ISC High Performance, page_limit: 10, columns: 2, margins: "margin=0.7in,columnsep=0.25in", anonymous: true}
- {id: journal, name: Journal manuscript, font_size: 12, paper: a4paper, margins: "margin=2.5cm"}
