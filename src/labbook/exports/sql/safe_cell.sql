CASE WHEN regexp_matches({text}, {formula}) AND NOT regexp_full_match({text}, {number})
     THEN '''' || {text}
     ELSE {text}
END
